"""`parley jobs`, and the commands below it."""
