"""The default: reversible-jump MCMC over terms, a smooth background and the noise."""
