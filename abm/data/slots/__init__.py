"""What a log says of its slots: where each was, in which visit, whether it was seen, and its propensity."""
