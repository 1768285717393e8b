"""Keeping the table true: checking, explaining, importing, adding, probing and pruning."""
