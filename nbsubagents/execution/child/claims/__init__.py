"""Runs the code of a claim, and finds out where its value came from."""
