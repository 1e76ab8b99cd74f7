"""The report that users get, and checking it again later."""
