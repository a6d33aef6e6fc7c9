"""Wiring the parts of a model together, playing its rounds, and saving it."""
