"""From a kernel to its tests, and back: the record of the operators that each test calls.

`observer` builds what watches the test processes, and `recording` makes a record of their notes.
`choice` reads the record for `--kernel`, `suspects` for a red run, and `untested` for `ops`.
"""
