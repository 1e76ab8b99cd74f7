"""Code that a worker process runs. It imports nothing else of the package, so it starts quickly.

The kernel uses the modules that define what passes between the two: `digest`, `packing`, `values`
and `wire`.
"""
