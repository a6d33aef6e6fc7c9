"""The page's controls."""
