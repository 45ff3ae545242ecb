"""`aga bench`."""
