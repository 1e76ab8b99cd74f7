"""Running agent code: snapshots of shared data, workers and sandboxes, here or on Dask."""
