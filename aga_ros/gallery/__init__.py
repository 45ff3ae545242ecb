"""What was taught: the store, its views, and the archive that carries them between robots."""
