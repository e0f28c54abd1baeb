"""A fit in words and pictures."""
