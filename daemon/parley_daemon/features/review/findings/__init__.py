"""What reviewers report: read from their replies, verified, merged and remembered."""
