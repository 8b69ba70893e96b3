"""The daemon's side of `parley_registry`: requests, caching, child processes and output. Loaded on first use."""
