"""Notes on the entries that no release of torch needs any longer."""

import functools
from collections.abc import Iterable, Iterator, Sequence

from runner.model.facts import Facts, release
from runner.support.files import shown
from runner.support.text import count, some
from runner.table.conditions import Condition
from runner.table.counts import CountsFile
from runner.table.model import Entry, Table


def other_releases(tested: Iterable[Facts], table: Table) -> list[Facts]:
    """The same facts on each other release for which `counts/` has a file."""
    others = set()
    for facts in set(tested):
        for file in _counts_of_other_releases([facts], table):
            others.add(facts.updated({"torch": file.subject.facts.release}))
    return list(others)


def remarks_on_versions(table: Table, tested: Sequence[Facts]) -> Iterator[str]:
    """Notes on the entries that would apply to one of the runs with another version of torch."""
    held_back = _held_back(table.entries, tested)
    others = other_releases(tested, table)

    for_no_release = _held_back(held_back, [*tested, *others])
    if for_no_release:
        versions = some(sorted({facts.torch or "" for facts in tested}, key=release), 5)
        yield (
            f"{_described(for_no_release)} would apply, but not to torch {versions}; widen the "
            "`torch` condition, or delete what is no longer needed"
        )

    oldest_tested = min((release(facts.release) for facts in tested), default=())
    older = [facts for facts in others if release(facts.release) < oldest_tested]
    newer = [facts for facts in others if facts not in older]
    for_no_newer = _held_back(held_back, [*tested, *newer])
    only_for_older = [entry for entry in for_no_newer if entry not in for_no_release]
    if only_for_older:
        releases = some(sorted({facts.release for facts in older}, key=release))
        yield (
            f"only torch {releases} needs {_described(only_for_older)}; once you no longer test "
            "that release, delete its entries and its files in counts/"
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


def _counts_of_other_releases(tested: Sequence[Facts], table: Table) -> Iterator[CountsFile]:
    """The counts files that are for a tested platform, but for none of the tested releases."""
    releases = {"", *(facts.release for facts in tested)}
    for subject, file in table.counts.files.items():
        is_on_platform = any(facts.platform in (None, subject.facts.platform) for facts in tested)
        if is_on_platform and subject.facts.release not in releases and not subject.sample:
            yield file


def _held_back(entries: Sequence[Entry], tested: Sequence[Facts]) -> list[Entry]:
    """The entries that apply under none of the facts, but would with another version of torch."""

    @functools.cache
    def is_held_back(condition: Condition) -> bool:
        applies_nowhere = not any(map(condition.may_hold_in_a_run, set(tested)))
        return applies_nowhere and any(map(condition.holds_back_by_version, set(tested)))

    return [entry for entry in entries if is_held_back(entry.condition)]


def _described(entries: Sequence[Entry], limit: int = 3) -> str:
    places = [f"{entry.file}:{entry.line}" for entry in entries]
    return f"{count(len(entries), 'entry', 'entries')} ({some(places, limit)})"
