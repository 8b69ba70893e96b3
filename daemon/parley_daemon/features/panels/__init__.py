"""Panels: one question, put to several agents at once."""
