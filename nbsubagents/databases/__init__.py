"""Shared databases: recognising a connection, describing it, and reading from it safely."""
