"""Several inputs: a Gaussian process with ARD kernels, input warping and inducing points."""
