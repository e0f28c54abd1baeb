"""Reversible-jump sampling over sets of terms, a smooth background and a noise model."""
