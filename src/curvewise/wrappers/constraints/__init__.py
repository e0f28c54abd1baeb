"""Makes a posterior obey the `shape` that the user knows the curve to have."""
