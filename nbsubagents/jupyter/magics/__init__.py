"""The magics: their flags, their subcommands and what they do."""
