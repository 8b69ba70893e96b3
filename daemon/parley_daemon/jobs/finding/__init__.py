"""Which jobs a request is about: by a short name, or by their folder and labels."""
