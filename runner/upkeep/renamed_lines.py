"""The lines of the table that still name renamed tests by their old ids, and their new names."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from runner.compare.renames import class_stem, find_renames
from runner.compare.snapshot import Snapshot
from runner.model.changes import Rename
from runner.model.facts import Facts, release
from runner.model.ids import TestId
from runner.model.runs import Run, RunKind, records_of
from runner.model.selectors import MODULE, Selector
from runner.pytorch.platforms import Platform, platform_named
from runner.table.model import Rule, Table, any_device
from runner.upkeep.evidence import nights_by_suite


@dataclass(frozen=True)
class RenamesBetween:
    """The renames between two nights of one suite."""

    before: Facts
    after: Facts
    renames: Sequence[Rename]
    runs: Sequence[Run]
    """The runs that have the new names."""

    @property
    def crosses_families(self) -> bool:
        """Whether the old names come from another release or other machines, which keep them."""
        return self.before.family != self.after.family


class Move(NamedTuple):
    """A line of the table, with the selector that it should have now."""

    rule: Rule
    selector: Selector


def renames_in(runs: Sequence[Run], table: Table) -> Iterator[RenamesBetween]:
    """The renames that the runs have stored, and those that comparing the runs shows.

    Each family's latest night is compared with its earlier nights, and with earlier releases.
    """
    for run in runs:
        for earlier in run.earlier:
            yield RenamesBetween(earlier.facts, run.info.facts, earlier.renames, [run])

    ordinary = [run for run in runs if run.info.kind is not RunKind.PROBE]
    snapshots = [Snapshot(night, table) for night in nights_by_suite(ordinary)]
    latest = {(snapshot.facts.suite, snapshot.facts.family): snapshot for snapshot in snapshots}
    for after in latest.values():
        for before in snapshots:
            then, now = before.facts, after.facts
            is_earlier = then.family == now.family or release(then.release) < release(now.release)
            if before is not after and then.suite == now.suite and is_earlier:
                yield RenamesBetween(then, now, find_renames(before, after), after.night.runs)


def moves_for(step: RenamesBetween, table: Table) -> Iterator[tuple[Move, TestId]]:
    """Each line that names a renamed test only by its old id, with that test's new id.

    A test has its new name on all machines, so the lines for other machines move too.
    """
    if not step.renames:
        return
    platform = platform_named(step.after.platform or "cpu")
    index = table.on_any_machine
    is_for_other_releases = functools.cache(
        lambda condition: condition.holds_back_by_version(step.after)
    )
    ids_with_operators = {record.id: record.id for record in records_of(step.runs)}

    for rename in step.renames:
        new = ids_with_operators.get(rename.new, rename.new)
        old = new.respelt(rename.old)
        still_matching = index.matches(new)
        for rule in index.matches(old):
            if rule in still_matching or not _names_with_device(rule, old, step.before):
                continue
            if not is_for_other_releases(rule.entry.condition):
                yield Move(rule, _new_selector(rule, rename, platform)), new


def _names_with_device(rule: Rule, test: TestId, facts: Facts) -> bool:
    """Whether a line with `{device}` still names the test once the device is filled in."""
    spelt = rule.selectors_for(facts) if rule.has_placeholder else []
    return not spelt or any(selector.depth(test.cls, test.name) is not None for selector in spelt)


def _new_selector(rule: Rule, rename: Rename, platform: Platform) -> Selector:
    """The rule's selector, with just those segments replaced that no longer match."""
    file, cls, name = rename.new.segments
    new_class = cls or MODULE
    name_suffix = name.removeprefix(rename.old.name)  # such as `_cuda`
    if rule.has_placeholder:
        stem = class_stem(new_class, platform)
        if stem != new_class:
            new_class = stem + "{DEVICE}"
        if name_suffix:
            name_suffix = "_{device}"

    selector = rule.selector
    if not _segment_matches(selector.file, file):
        selector = selector._replace(file=file)
    if not _segment_matches(selector.cls, cls or MODULE):
        selector = selector._replace(cls=new_class)
    # The last segment of a selector names either the test or its class.
    if _segment_matches(selector.name, rename.old.name):
        if not _segment_matches(selector.name, name):
            selector = selector._replace(name=selector.name + name_suffix)
    elif not _segment_matches(selector.name, cls):
        selector = selector._replace(name=new_class)
    return selector


def _segment_matches(pattern: str, text: str) -> bool:
    """Whether one segment of a selector matches on some device. An absent one matches all."""
    return not pattern or Selector("", "", any_device(pattern)).depth("", text) is not None
