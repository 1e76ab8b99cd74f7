"""Code that a worker process runs.

Of the rest of the package it imports only the keeper and the wire, so it starts quickly. The kernel
imports `data`, which defines the values that pass between the two.
"""
