"""Many points, reduced to sums that a fit can use in their place."""
