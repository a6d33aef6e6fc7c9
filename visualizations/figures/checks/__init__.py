"""The figures of a trial, and of a check of robustness."""
