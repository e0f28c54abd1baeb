"""Splines with an unknown number of knots: `FreeKnotSpline` and `PiecewisePolynomial`."""
