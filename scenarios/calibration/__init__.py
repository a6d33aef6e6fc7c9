"""Calibrating to published numbers: its keys, its waves of runs, and its folder."""
