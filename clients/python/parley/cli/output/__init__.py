"""What the commands print. All text passes through `terminal`, which makes it safe to show."""
