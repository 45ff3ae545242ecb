"""From a mask and depth to position, orientation and size."""
