"""The tables here come from independent dense NumPy statements of the model."""
