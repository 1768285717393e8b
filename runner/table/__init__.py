"""The table of known failures: its conditions, its files, and its `-k` expressions."""
