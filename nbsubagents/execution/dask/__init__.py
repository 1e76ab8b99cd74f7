"""Workers on a Dask cluster, for `isolation: remote`."""
