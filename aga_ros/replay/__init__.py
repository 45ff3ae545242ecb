"""`aga replay`: runs recordings through a perceiver, and writes the results and the report."""
