"""`parley doctor --self-test`: shows what holds on this machine, with no account and none of the user's files."""
