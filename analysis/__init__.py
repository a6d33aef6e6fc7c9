"""Statistics of a stored study: tables of effects, and the sentences that report them."""
