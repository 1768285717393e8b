"""A listing: one track with the entry that `add` is to give it."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from runner.judge.causes import cause_label, cause_of
from runner.judge.entry_errors import shared_errors
from runner.judge.results import Result
from runner.judge.verdict import Status
from runner.model.selectors import Expect
from runner.support.text import one_line, without_folders
from runner.table.conditions import Clause
from runner.upkeep.adding.wanted_entry import WantedEntry, clean_failures, current_attempts
from runner.upkeep.tracks import Track


@dataclass(frozen=True, eq=False, slots=True)
class Listing:
    track: Track
    entry: WantedEntry
    when: Clause
    reason: str
    serves_others: bool = False
    """Whether the entry must also suit tracks that no condition can tell from this one."""


def reason_for(finding: Result) -> str:
    """The `reason` of a finding's entry, unless the user gives one."""
    if finding.status is not Status.XPASS:
        return _as_one_line(cause_of(finding))
    if finding.entry:
        return "Passes at times"
    return "Passes here, although PyTorch expects it to fail"


@functools.lru_cache(maxsize=4096)
def _as_one_line(cause: str) -> str:
    return one_line(re.sub(r"\*{5,}", "****", without_folders(cause)), 160).strip()


def with_shared_errors(listings: Sequence[Listing]) -> list[Listing]:
    """Give one `error` and one reason to the failures that differ only in an operator's name."""
    groups: dict[tuple[tuple[str, ...], Clause], list[Listing]] = {}
    for listing in listings:
        if listing.entry.expect is Expect.FAIL and not listing.serves_others:
            failures = clean_failures(current_attempts(listing.track))
            errors = shared_errors(failures, listing.track.test.op) or listing.entry.errors
            groups.setdefault((errors, listing.when), []).append(listing)

    replacements: dict[Listing, Listing] = {}
    for (errors, when), group in groups.items():
        if len({listing.entry for listing in group}) > 1:
            entry = WantedEntry(Expect.FAIL, errors)
            reason = cause_label((listing.reason, listing.track.test.op) for listing in group)
            for listing in group:
                replacements[listing] = Listing(listing.track, entry, when, reason)
    return [replacements.get(listing, listing) for listing in listings]
