"""Identity and evidence over time."""
