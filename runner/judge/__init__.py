"""Judging one night: the status of each result, and whether the night is complete.

Start with `verdict`, the table that gives a test's attempts their status. `results` applies it to
every record of some runs. The other modules answer further questions about those results:

- Is any work missing or doubled? `completeness`, `merge_checks` and `unknown_names`
- Can a file's result be trusted? `partial_files` and `unstable_files`
- Which failures are the same? `fingerprint`, and on top of it `causes` and `entry_errors`
- Which lines of the table name no test? `rule_matches`

`voiding` takes a stored verdict away when a later command is about to replace it.
"""
