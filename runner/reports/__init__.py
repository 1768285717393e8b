"""Judging runs under a table, and showing the verdict in each format."""
