"""Keeping the table true: the edits and warnings that the results of some runs call for.

Start with `adding.additions` for `add`, `pruning.proposals` for `prune`, and `checking` for
`check`. Every edit takes the same steps:

1. `evidence` gathers the given runs. What one test did on one family of machines is a `Track`.
2. `adding`, `pruning` or `follow_renames` decides what the table should say about each track, and
   makes a `Proposal` of each change.
3. `guard` judges the runs under the edited table, and withholds each proposal that does harm.

An edit reaches no further than its evidence. `extent` says whether the runs hold all tests that a
line names. `families` says which families are *silent* about a test: they may run it, but the runs
have no result from them. A silent family keeps the lines that it has.

`releases` and `inherited_skips` edit nothing. They write notes on the table for reports.
"""
