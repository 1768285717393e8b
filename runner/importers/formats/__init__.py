"""One reader for each format. `markers` is the shortest, and `detection` lists them all.

A reader of text has `looks_like_it(text)` and `read(name, text, skip_list)`. A reader of Python has
`VARIABLES`, a pattern for the names of the lists that it knows, and `read(source)`.
"""
