"""The history: the raw outcomes of many runs, in one SQLite file. `schema.sql` describes it."""
