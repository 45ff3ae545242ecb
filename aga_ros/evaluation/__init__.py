"""The protocols of `aga eval`, with their baselines."""
