"""Running git safely, for the status in a brief and for worktrees."""
