"""What `add` writes: the entries under which the findings of some runs are expected.

Start with `additions`, which takes these steps in order:

1. `triage` picks the findings that get an entry. `wanted_entry` says what the entry should expect,
   and `new_condition` where it applies. The outcome is a `Listing` for each track.
2. `operator_groups` covers as many listings as it can with entries that have `ops` or `dtypes`.
   Its search is in `areas`, `shapes` and `boxes`, in that order.
3. `new_lines` names each of the other tests, with a selector from `exact_selectors`.
"""
