"""The Landlock sandbox, from the inside: the process that confines a command and supervises it."""
