"""What is reviewed: which version, which files, and their diffs, packed into parts."""
