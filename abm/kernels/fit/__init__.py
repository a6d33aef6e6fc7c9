"""The kernels of a fit to a log."""
