"""The `aga` command."""
