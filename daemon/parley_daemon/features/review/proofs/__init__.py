"""Puts findings to the test. A prover writes a test and a fix in a copy, and only what Parley then sees counts."""
