"""From a file to the log that is fitted."""
