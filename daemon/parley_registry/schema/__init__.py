"""Reads annotations and signatures, and writes and compares JSON Schemas."""
