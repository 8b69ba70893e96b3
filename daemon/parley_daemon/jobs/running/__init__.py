"""Runs an agent for a job: slots, attempts and fallbacks."""
