"""Showing a judged report: in the terminal, in files, and to a CI system.

Start with `view`, which puts a report into words once, for all formats. `publish` then writes a
folder's files, by way of `markdown`, `junit` and `html`, and tells `terminal` and `github`.

Each finding comes with its next step. `advice` makes those commands, `keywords` the `-k` in them,
and `xpass` decides what to do about a test that has started to pass.

`history` and `pruning` have the output of `history show` and of `prune`.
"""
