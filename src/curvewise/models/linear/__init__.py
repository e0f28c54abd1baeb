"""Bayesian linear regression on one basis: `Line`, `Polynomial`, `Basis` and `RBF`."""
