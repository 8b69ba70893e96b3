"""Fits the daemon's results to a model: short enough for its host, and saying where the rest is."""
