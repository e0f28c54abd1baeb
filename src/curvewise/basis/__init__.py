"""The shapes of basis function, and sets of them."""
