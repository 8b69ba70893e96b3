"""The SQLite database, and the migrations of its schema."""
