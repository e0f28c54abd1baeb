"""Several inputs: a low-rank Gaussian process."""
