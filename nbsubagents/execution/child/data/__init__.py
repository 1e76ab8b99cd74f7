"""Hashing, packing and storing values. The kernel uses these modules too."""
