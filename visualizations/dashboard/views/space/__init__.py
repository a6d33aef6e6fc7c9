"""Drawings of where the agents stand: on the sphere, on a line or in a plane."""
