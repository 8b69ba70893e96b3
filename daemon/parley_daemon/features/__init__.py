"""What users ask for. Each feature is made of jobs, or of the parts in `system`."""
