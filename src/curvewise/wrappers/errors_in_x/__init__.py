"""Errors in x, for any method."""
