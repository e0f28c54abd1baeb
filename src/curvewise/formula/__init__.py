"""Shortening a posterior to a formula, and writing that in other languages."""
