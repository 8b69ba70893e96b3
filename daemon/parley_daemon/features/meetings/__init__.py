"""Meetings: rounds of opinions and votes on one proposal."""
