"""Files and folders: making them private, measuring, removing, and telling what changed."""
