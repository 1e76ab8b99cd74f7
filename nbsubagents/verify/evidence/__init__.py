"""One judge for each kind of evidence."""
