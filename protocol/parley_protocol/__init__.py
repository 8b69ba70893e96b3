"""What the daemon and its clients agree on: messages, errors, negotiation, the handshake and framing. No I/O."""
