"""The direction of `add`: the entries that make the findings of some runs expected."""
