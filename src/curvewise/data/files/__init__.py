"""From the bytes of a file to the block of measurements in it."""
