"""What a job is given: its request, its attachments and its schema."""
