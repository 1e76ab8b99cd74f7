"""A model on this machine, behind llama-server."""
