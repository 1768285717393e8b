"""How many tests each file is known to run, by which a loss of tests is noticed.

A `tally` counts one night, and `history_counts` counts many. The `memory` merges such counts with
those of `counts/`, which `file` reads. `losses` holds tonight to the result, and to the ids of the
tests that have `vanished`. `recount` decides what `counts/` should say, and the `editor` writes it.
"""
