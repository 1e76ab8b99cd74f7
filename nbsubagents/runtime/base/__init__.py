"""What the rest of the runtime stands on: settings, threads, limits and shared resources."""
