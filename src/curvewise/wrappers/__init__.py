"""What can be put around any model: bins, errors in x, quantiles and constraints."""
