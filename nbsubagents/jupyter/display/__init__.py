"""Live cards and trees in a cell's output."""
