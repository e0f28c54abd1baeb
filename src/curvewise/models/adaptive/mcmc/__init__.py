"""The default's compiled moves."""
