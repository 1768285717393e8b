"""The records that every stage speaks of.

Start with `records`, which says what happened to one test, and `runs`, which has a run with all of
its records. `nights` joins the runs of several shards, and `coverage` says which tests they owe.

`ids` names a test, `selectors` names sets of tests, and `facts` has what the table's conditions
test. The other modules each hold one smaller record, and are named for it.

The plugin imports `ids`, `selectors`, `selector_index` and `shortcuts` inside the test processes.
So those modules must run on Python 3.9, and use only the standard library.
"""
