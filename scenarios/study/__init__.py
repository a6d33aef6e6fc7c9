"""A study: what it compares, and its Python API."""
