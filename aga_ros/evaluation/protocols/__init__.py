"""The protocols of `aga eval`."""
