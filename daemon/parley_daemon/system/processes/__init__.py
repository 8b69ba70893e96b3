"""Child processes: starting them, finding all that they start, and ending them."""
