"""Every run of an agent, from the request to its result."""
