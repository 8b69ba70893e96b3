"""Turns what a CLI prints into events, and those into an answer or an error."""
