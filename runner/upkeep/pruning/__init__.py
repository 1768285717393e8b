"""What `prune` removes: the lines of the table whose tests the evidence shows to be fixed.

Start with `proposals.prune`. Each line goes through these steps:

1. `line_evidence` gathers the tracks of the line's tests, and says which of them are fixed.
2. `fates` works out what each of those tests still needs, and `narrowing` under which condition.
3. `decisions` turns that into the lines that replace this one. `trimming` does so for a line with
   `ops` or `dtypes`, and `summary` puts the evidence in words.

`advice` tells a report what the same steps make of the line of an XPASS.
"""
