"""What a run was given: variables, databases and earlier reports."""
