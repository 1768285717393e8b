"""The entries that `add` writes."""
