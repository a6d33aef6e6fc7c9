"""The Platform agent, with its policy and its learned recommenders."""
