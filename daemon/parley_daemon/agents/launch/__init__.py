"""What goes into starting a CLI: its arguments, settings, prompt, shell and sandbox."""
