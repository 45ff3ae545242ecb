"""The methods that the protocols compare with."""
