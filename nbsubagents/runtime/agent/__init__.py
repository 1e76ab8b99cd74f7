"""One agent at work: its loop, its model and tool calls, its children and its report."""
