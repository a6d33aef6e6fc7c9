"""dynamics.csv comes from an independent dense NumPy statement of the model, over 100 replicates."""
