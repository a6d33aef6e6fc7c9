"""Fake accounts that promote target creators."""
