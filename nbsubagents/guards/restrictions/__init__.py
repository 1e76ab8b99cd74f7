"""Claude Code's settings that restrict models, servers and files."""
