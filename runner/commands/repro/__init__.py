"""`torchgate repro`."""
