"""`torchgate probe`."""
