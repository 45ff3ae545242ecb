"""The pictures that training reads, and how they are varied."""
