"""One file or folder for each CLI: how to start it, how to read its output, how to tell its errors apart."""
