"""What a report says of a trial, and of a check of robustness."""
