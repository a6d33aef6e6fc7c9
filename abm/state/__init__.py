"""What every part of a model shares: the clock, random streams, populations and the interaction log."""
