"""Defences, which filter or weight the log before a recommender trains on it."""
