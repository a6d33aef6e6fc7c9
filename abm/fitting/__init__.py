"""Fitting the model to a log of likes with times."""
