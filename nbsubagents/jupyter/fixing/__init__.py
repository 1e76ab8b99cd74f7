"""`%fix`: which cell failed, what an agent needs to mend it, and the magic itself."""
