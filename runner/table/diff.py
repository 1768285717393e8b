"""The diff of a table file. `difflib.unified_diff` takes minutes for thousands of changes."""

import difflib
from collections.abc import Iterator, Sequence

_NEARBY_LINES = 100


def unified_diff(before: Sequence[str], after: Sequence[str], name: str) -> Iterator[str]:
    yield from (f"--- {name}", f"+++ {name}")
    for hunk in _NearbyMatcher(None, before, after).get_grouped_opcodes():
        _, old_start, _, new_start, _ = hunk[0]
        _, _, old_end, _, new_end = hunk[-1]
        yield f"@@ -{old_start + 1},{old_end - old_start} +{new_start + 1},{new_end - new_start} @@"
        for tag, old_start, old_end, new_start, new_end in hunk:
            if tag == "equal":
                yield from (f" {line}" for line in before[old_start:old_end])
            else:
                yield from (f"-{line}" for line in before[old_start:old_end])
                yield from (f"+{line}" for line in after[new_start:new_end])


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
