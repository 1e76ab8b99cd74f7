"""Claude Code's hooks: reading them, running them and heeding their answers."""
