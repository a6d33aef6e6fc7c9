"""The compiled loops. They know arrays and nothing of agents or settings."""
