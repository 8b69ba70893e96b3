"""The fix loop: it gathers the proofs' tests and fixes as one patch, and has each round's edits reviewed."""
