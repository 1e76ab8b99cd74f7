"""Words, and text from elsewhere made safe to show."""
