"""What the daemon and its clients agree on: messages, errors, negotiation, framing and config. No I/O."""
