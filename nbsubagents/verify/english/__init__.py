"""What English words say about the figures beside them."""
