"""Code review: gathering the changes, asking the reviewers, and checking what they find."""
