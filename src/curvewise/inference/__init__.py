"""Posteriors, and the algebra and sampling that produce them."""
