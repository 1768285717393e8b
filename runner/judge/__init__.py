"""The status of each result, and whether a night is complete."""
