"""Runs a check on the trees that a change calls for, and says what the tests show about that change."""
