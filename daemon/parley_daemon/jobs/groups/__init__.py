"""Jobs made of jobs: their members, the journal of their steps, and their results."""
