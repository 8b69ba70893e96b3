"""The AI CLIs: `clis` describes each, and `runners` runs a description. Nothing here knows JSON-RPC."""
