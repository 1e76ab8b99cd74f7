"""Values that leave a worker or a user's tool, in formats that run no code when they are read."""

from nbsubagents.execution.child.data.values import decode, encode

__all__ = ["decode", "encode"]
