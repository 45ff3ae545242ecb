# Radians, or NaN. The azimuth is relative to the enrolled view.
float64 elevation
float64 roll
float64 azimuth
