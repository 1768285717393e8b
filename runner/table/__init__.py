"""The table of known failures: YAML files that say which tests fail, and on which machines.

Start with `model`: a `Table` is a list of rules, one for each test line of each entry, and
`Table.under(facts)` says what it expects on one machine.

- Reading: `loader` reads the files, with `conditions` for `when` and `unless`.
- Editing: `editor` collects the edits and writes them. `text_edits` and `insertion` make them in a
  file's text, `layout` finds the places, `writer` spells a new entry, and `diff` shows the change.
- In words: `explanation` says which entry applies to a test, and `issues` which issues are cited.
- The skips as a `-k`: `keywords` writes one for torchgate's plugin, and `plain_keyword` for pytest.
"""
