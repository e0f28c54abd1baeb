"""What brings a chain to a good start. Nothing here is reversible, so no kept draw uses it."""
