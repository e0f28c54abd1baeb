"""The format of a saved fit."""
