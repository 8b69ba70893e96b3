def shipping(total):
    """Orders of 50 or more ship free."""
    return 0 if total >= 50 else 5
