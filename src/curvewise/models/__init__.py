"""A folder for each model, and what they all hand back."""
