"""Searching for the best policy: its keys, its candidates, Optuna's proposals, and the runs."""
