"""Reading interaction files, and fetching public ones."""
