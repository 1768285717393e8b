"""The history: the raw outcomes of many nights in one SQLite file, and what they say of a test."""
