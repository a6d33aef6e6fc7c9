"""The claims of the two papers, and how they are judged."""
