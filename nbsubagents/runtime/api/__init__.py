"""What users hold: `Subagents`, runs, batches and previews."""
