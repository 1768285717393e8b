"""`import`: other teams' skip lists, as entries of the table.

Start with `detection.read_source`. An import takes four steps:

1. A reader from `formats` turns the source into the `items` of a `SourceList`.
2. `resolver` turns each item into selectors, with the help of the tests that are known to exist.
3. `rows` gives those their reasons and conditions.
4. `merge` turns the rows into edits of the table.

The readers share `mentions` for node ids in free text, `python_source` for lists in Python,
`shell_script` for commands, and `keyword_string` for `-k`.

Every reader keeps three rules. An import never skips more than its source did. Every item of the
source is either imported or named in a remark. And a source that was not read whole says so, so
that `--replace` removes nothing.
"""
