"""Recommenders. Importing this package does not import PyTorch."""
