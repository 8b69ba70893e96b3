"""`parley init`: finds a project's check, tries it, and writes its table in config.toml."""
