"""Starting processes, talking to them, and making sure that they end."""
