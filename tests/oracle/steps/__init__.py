"""The steps of a story. Each is a function of the team, whose other arguments have defaults.

Files, tests and earlier runs are given by their positions, which wrap around, and a step that has
nothing to act on does nothing. So a story can lose any step or argument and still be told.
"""


def pick(items, position):
    return items[position % len(items)]
