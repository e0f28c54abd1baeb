"""What brings a chain to a good start. Its moves are not reversible, and keep no draws."""
