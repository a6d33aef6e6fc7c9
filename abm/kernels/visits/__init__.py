"""What a visit does to its user and its creator, and the loops over visits."""
