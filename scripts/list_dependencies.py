"""Prints the installed aga_ros's run-time requirements, one a line."""

from importlib.metadata import requires

print("\n".join(line for line in requires("aga_ros") or () if "extra ==" not in line))
