"""What the commands read: shared options, attached files and piped input, and names to complete."""
