"""Some results beside others: those of an earlier night, or of another platform.

`past` chooses the earlier night. `renames` finds the tests that have a new id since, from a
`snapshot` of each night, and `changes` says what has happened to each finding. A run stores both
among its `comparisons`. `parity` compares two platforms, by their `neutral_ids`.
"""
