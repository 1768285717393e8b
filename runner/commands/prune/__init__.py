"""`torchgate prune`."""
