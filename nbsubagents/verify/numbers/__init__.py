"""Numbers, dates and units as they are written, and whether they state a value."""
