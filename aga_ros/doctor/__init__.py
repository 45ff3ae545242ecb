"""The checks of `aga doctor`."""
