"""Git, snapshots of a checkout, private copies of those, and the patches that come of them."""
