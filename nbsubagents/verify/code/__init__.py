"""What the code of a claim, and the value that it returned, say about the figures in its text."""
