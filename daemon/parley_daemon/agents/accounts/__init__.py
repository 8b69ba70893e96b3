"""The accounts that agents use: telling them apart, and what is known of their quotas."""
