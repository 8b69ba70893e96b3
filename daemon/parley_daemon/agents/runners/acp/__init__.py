"""Runs questions on long-lived processes that speak the Agent Client Protocol.

The official package is not used: importing it takes a second and 32 MB, which would undo the point of a warm
agent for the first question and nearly double the daemon. The tests check this client against an agent built on it.
"""
