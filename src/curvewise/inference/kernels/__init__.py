"""The compiled moves of one chain."""
