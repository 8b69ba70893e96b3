"""What the user and the caller allow: config.toml, and the limits of a session."""
