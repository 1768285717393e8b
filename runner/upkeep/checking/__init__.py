"""What `check` finds wrong with a table.

`contradictions` needs only the table. `stale_lines` and `unlaunched_files` compare it with the
tests that exist, and `without_device` does so on a machine that lacks the table's accelerator.
"""
