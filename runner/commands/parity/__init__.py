"""`torchgate parity`."""
