"""Remembers where objects are in the map frame, and notices when that changes."""
