"""Models that need no endpoint: a script, or the user."""
