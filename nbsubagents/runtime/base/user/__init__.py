"""Reaching the user: questions, waits and the notebook."""
