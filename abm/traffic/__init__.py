"""The visits between two events of the platform, in rounds or in continuous time."""
