"""Everything that makes the files in `models/`. Needs the `train` extra."""
