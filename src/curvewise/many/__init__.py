"""Many curves from one table, on every core or on a cluster."""
