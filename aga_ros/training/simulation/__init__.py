"""Renders objects and scenes with their truth."""
