"""The fitting methods: each one is a way to choose the basis."""
