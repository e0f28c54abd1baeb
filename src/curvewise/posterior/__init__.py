"""What every model returns: one interface, one noise model, and the general posteriors."""
