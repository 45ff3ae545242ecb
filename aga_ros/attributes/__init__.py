"""What an object is like: in words, and compared with others."""
