"""Files to a `Table`, whole or in blocks."""
