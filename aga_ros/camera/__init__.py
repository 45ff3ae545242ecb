"""Calibration, rectification and depth."""
