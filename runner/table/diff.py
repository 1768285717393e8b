"""The diff of a table file. `difflib.unified_diff` takes minutes for thousands of changes."""

import difflib
from collections.abc import Iterator, Sequence

_NEARBY_LINES = 100


def unified_diff(before: Sequence[str], after: Sequence[str], name: str) -> Iterator[str]:
    yield from (f"--- {name}", f"+++ {name}")
    for hunk in _NearbyMatcher(None, before, after).get_grouped_opcodes():
        (_, old, _, new, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        yield f"@@ -{old + 1},{old_end - old} +{new + 1},{new_end - new} @@"
        for tag, old, old_end, new, new_end in hunk:
            if tag == "equal":
                yield from (f" {line}" for line in before[old:old_end])
            else:
                yield from (f"-{line}" for line in before[old:old_end])
                yield from (f"+{line}" for line in after[new:new_end])


class _NearbyMatcher(difflib.SequenceMatcher[str]):
    """Looks for each match close to the last one, where difflib searches the rest of the file."""

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        assert ahi is not None and bhi is not None
        reach = _NEARBY_LINES
        while True:
            match = super().find_longest_match(
                alo, min(ahi, alo + reach), blo, min(bhi, blo + reach)
            )
            if match.size or reach >= max(ahi - alo, bhi - blo):
                return match
            reach *= 2
