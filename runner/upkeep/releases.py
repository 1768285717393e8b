"""The releases of torch that a table serves, and the entries that serve none of them."""

import functools
from collections.abc import Iterator, Sequence

from runner.model.facts import Facts, release
from runner.support.files import shown
from runner.support.text import count, some
from runner.table.conditions import Condition
from runner.table.counts import CountsFile
from runner.table.model import Entry, Table


def other_releases(facts: Facts, table: Table) -> list[Facts]:
    """The same facts on each other release that the table serves on this platform.

    A release is taken to be tested for as long as `counts/` has a file for it.
    """
    found = {file.subject.facts.release for file in _counts_of_other_releases([facts], table)}
    return [facts.updated({"torch": other}) for other in sorted(found, key=release)]


def remarks_on_versions(table: Table, tested: Sequence[Facts]) -> Iterator[str]:
    """Notes on the entries that would apply to one of the runs with another version of torch."""
    idle = _held_back(table.entries, tested)
    elsewhere = [other for facts in set(tested) for other in other_releases(facts, table)]
    unserved = _held_back(idle, [*tested, *elsewhere])
    if unserved:
        versions = some(sorted({facts.torch or "" for facts in tested}, key=release), 5)
        yield (
            f"{_described(unserved)} would apply, but not to torch {versions}; widen the `torch` "
            "condition, or delete what is no longer needed"
        )
    oldest = min((release(facts.release) for facts in tested), default=())
    older = [facts for facts in elsewhere if release(facts.release) < oldest]
    needed = set(_held_back(idle, [*tested, *(f for f in elsewhere if f not in older)]))
    if for_older := [entry for entry in idle if entry in needed and entry not in unserved]:
        releases = some(sorted({facts.release for facts in older}, key=release))
        yield (
            f"only torch {releases} needs {_described(for_older)}; once you no longer test that "
            "release, delete its entries and its files in counts/"
        )


def what_a_plan_leaves(table: Table, planned: Sequence[Facts]) -> Iterator[str]:
    """The lines and the counts that can go, if the planned families are all that is tested."""
    if idle := _held_back(table.entries, planned):
        yield f"no release in this plan needs {_described(idle, limit=50)}; you can delete them"
    if files := [shown(file.path) for file in _counts_of_other_releases(planned, table)]:
        yield (
            f"delete {some(files, 10)} too, as this plan lacks that release; until then, `prune` "
            "keeps the release's lines"
        )


def _counts_of_other_releases(ours: Sequence[Facts], table: Table) -> Iterator[CountsFile]:
    releases = {"", *(facts.release for facts in ours)}
    for subject, file in table.counts.files.items():
        is_alike = any(facts.platform in (None, subject.facts.platform) for facts in ours)
        if is_alike and subject.facts.release not in releases and not subject.sample:
            yield file


def _held_back(entries: Sequence[Entry], tested: Sequence[Facts]) -> list[Entry]:
    @functools.cache
    def is_held_back(condition: Condition) -> bool:
        applies_nowhere = all(condition.holds(facts) is False for facts in set(tested))
        return applies_nowhere and any(map(condition.holds_back_by_version, set(tested)))

    return [entry for entry in entries if is_held_back(entry.condition)]


def _described(entries: Sequence[Entry], limit: int = 3) -> str:
    places = [f"{entry.file}:{entry.line}" for entry in entries]
    return f"{count(len(entries), 'entry', 'entries')} ({some(places, limit)})"
