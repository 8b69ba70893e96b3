"""The AI CLIs: one file describes each, and running them is written once. Nothing here knows JSON-RPC."""
