"""The `abm` command."""
