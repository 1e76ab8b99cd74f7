"""What a shell command will run, as far as its text shows."""
