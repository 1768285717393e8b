"""`torchgate check`."""
