"""The contract by which a mechanism plugs into a model, whether it is a stock one or a researcher's own."""
