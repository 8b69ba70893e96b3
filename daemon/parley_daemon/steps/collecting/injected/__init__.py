"""Code that runs inside the user's test runner. It imports nothing of Parley's, and must work on old versions."""
