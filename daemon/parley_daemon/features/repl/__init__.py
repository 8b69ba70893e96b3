"""`execute_code`: a Python process for each session that asks for one. It is not a sandbox."""
