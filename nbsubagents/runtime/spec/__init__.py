"""All that is decided about an agent before it starts."""
