"""What the OpenRPC document says beyond the declarations: each method's errors, and an example of it."""
