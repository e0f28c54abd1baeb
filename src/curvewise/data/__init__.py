"""The user's columns, checked and sorted, and the axes that models work on."""
