"""Private copies of a checkout, the patches that come of them, and taking a patch into the checkout."""
