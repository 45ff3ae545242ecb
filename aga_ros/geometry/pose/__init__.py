"""The 6-DoF pose of a taught surface in a picture: search, dense alignment and checks."""
