"""Reversible-jump sampling of a spline's knots, on a basis of B-splines."""
