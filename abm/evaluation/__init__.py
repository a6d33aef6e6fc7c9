"""Offline evaluation of recommenders on an interaction file."""
