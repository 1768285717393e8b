"""What the table should say: one way from evidence to an edit.

1. `evidence` gathers the results of each test into a `Track` for each family of machines, and
   `families` says which known families are silent about it.
2. `adding` or `pruning` decides what the table should say on each track.
3. `conditions` finds the least condition that reaches those tracks and no others.
4. `guard` withholds each edit that would harm one of the given runs.

An edit reaches no further than its evidence: a silent family keeps what it has.
"""
