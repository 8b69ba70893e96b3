"""One module per capability, one handler per method. Each only joins a request to the part that does the work."""
