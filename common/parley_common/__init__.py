"""What the clients and the daemon both need: PARLEY_HOME, reading and editing users' files, the detector."""
