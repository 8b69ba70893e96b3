"""What features are made of: asking an agent, editing a copy, running a check."""
