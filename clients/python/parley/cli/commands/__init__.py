"""One module for each command, or group of commands. `parley.cli.root` lists them."""
