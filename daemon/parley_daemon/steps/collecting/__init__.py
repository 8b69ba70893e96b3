"""Gets the result of each test out of a run of the user's unchanged command."""
