"""Features, synthesis, matching and the gallery."""
