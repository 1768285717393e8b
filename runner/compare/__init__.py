"""Tonight beside an earlier night: which night that is, what has changed, and what was renamed."""
