"""The package's version. The protocol and each capability have their own, in `versions`."""

VERSION = "0.8.0"
