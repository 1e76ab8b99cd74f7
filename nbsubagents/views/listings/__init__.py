"""Many runs at once: the tree, batches, stored runs and usage."""
