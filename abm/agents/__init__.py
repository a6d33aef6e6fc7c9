"""Users and creators: their Mesa agents, where they start, and how they respond and move."""
