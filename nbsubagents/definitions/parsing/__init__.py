"""The front matter of agent files, as people really write it."""
