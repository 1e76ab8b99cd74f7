"""Runs a recipe in a worker, and looks at the values that it gives."""
