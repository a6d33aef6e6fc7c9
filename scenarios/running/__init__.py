"""The one runner: making the runs that a folder lacks, here or on a cluster."""
