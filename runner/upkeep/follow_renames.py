"""Making the table's lines follow their tests to new names."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from runner.compare.renames import Snapshot, class_stem, find_renames
from runner.history.reader import History
from runner.judge.rule_matches import matched
from runner.judge.run_groups import by_suite
from runner.model.changes import Rename
from runner.model.facts import Facts, release
from runner.model.ids import TestId
from runner.model.nights import nights_of
from runner.model.runs import Run, RunKind
from runner.model.selectors import MODULE, Selector
from runner.pytorch.platforms import Platform, platform_named
from runner.support.text import count
from runner.table.model import Rule, Table, any_device
from runner.upkeep.evidence import Evidence
from runner.upkeep.families import Families
from runner.upkeep.guard import SafeEdits, guarded
from runner.upkeep.proposal import Proposal, Renaming


@dataclass(frozen=True)
class _Step:
    """The renames between two snapshots of one suite."""

    before: Facts
    after: Facts
    renames: Sequence[Rename]
    runs: Sequence[Run]
    """The runs that have the new names."""

    @property
    def crosses_families(self) -> bool:
        """Whether the old names come from another release or other machines, which keep them."""
        return self.before.family != self.after.family


@dataclass(frozen=True)
class Followed:
    safe: SafeEdits
    evidence: Evidence
    """The runs, less the results of tests that have since been renamed on the same family."""
    made: list[Renaming]

    @property
    def remarks(self) -> Iterator[str]:
        if lines := {renaming.rule for renaming in self.made}:
            following = count(len(lines), "line follows its test", "lines follow their tests")
            yield f"{following} to a new name"
        if kept := {renaming.rule for renaming in self.made if renaming.keeps_old}:
            yield (
                f"{count(len(kept), 'old line stays', 'old lines stay')} for the other release or "
                "machines; once you no longer test those, `check --run` names the lines that can go"
            )
        yield from self.safe.remarks


class _Move(NamedTuple):
    """A line that names a renamed test only by its old id, with its new selector and that test."""

    rule: Rule
    selector: Selector
    test: TestId


def follow_renames(
    runs: Sequence[Run],
    table: Table,
    may_follow: Callable[[Rule, TestId], bool],
    history: History | None = None,
) -> Followed:
    """Apply the renames that the runs have stored, and those that comparing the runs shows.

    An old line stays beside the new one for as long as another family may need it.
    """
    steps = [*_stored_steps(runs), *_steps_between(_snapshots(runs, table))]
    current = [_without_old_names(run, steps) for run in runs]
    evidence = Evidence(current, table, history)
    heirs, still_needed = _lines_to_move(steps, table, evidence.families, may_follow)
    still_needed.update(matched(current, table) if heirs else ())
    listed = {(rule.selector, rule.entry.condition) for rule in table.rules if heirs}

    def proposals(moves: Iterable[tuple[Rule, Selector]]) -> list[Proposal]:
        return [
            Proposal(renamed=[Renaming(rule, selector, keeps_old=rule in still_needed)])
            for rule, selector in moves
            if (selector, rule.entry.condition) not in listed
        ]

    chosen = proposals(heirs)
    safe = guarded(chosen, evidence, table)
    # The guard withholds a line for several tests if some of them pass now. Each of its tests is
    # then proposed alone, so that those that still fail get a line.
    withheld, singly = [], []
    for proposal in safe.withheld:
        [(rule, selector, _)] = proposal.renamed
        withheld.append((rule, selector))
        singly += [(rule, Selector.of(test)) for test in sorted(heirs[rule, selector])]
    if singly != withheld:
        harmless = [proposal for proposal in chosen if proposal not in safe.withheld]
        chosen = [*harmless, *proposals(singly)]
        safe = guarded(chosen, evidence, table)
    made = [proposal.renamed[0] for proposal in chosen if proposal not in safe.withheld]
    return Followed(safe, evidence, made)


def _lines_to_move(
    steps: Sequence[_Step],
    table: Table,
    families: Families,
    may_follow: Callable[[Rule, TestId], bool],
) -> tuple[dict[tuple[Rule, Selector], set[TestId]], set[Rule]]:
    """The renamed tests by their line and its new selector, and the old lines that must stay."""
    heirs: dict[tuple[Rule, Selector], set[TestId]] = {}
    still_needed: set[Rule] = set()
    for step in steps:
        unseen = [
            facts for family, facts in families.besides(step.after).items() if not family.nights
        ]
        for rule, selector, test in _moves(step, table):
            if may_follow(rule, test):
                heirs.setdefault((rule, selector), set()).add(test)
                if step.crosses_families or any(map(rule.entry.condition.holds, unseen)):
                    still_needed.add(rule)
    return heirs, still_needed


def _snapshots(runs: Sequence[Run], table: Table) -> list[Snapshot]:
    """The runs night by night, the oldest first. Runs of the same time keep their order."""
    ordinary = [run for run in runs if run.info.kind is not RunKind.PROBE]
    nights = (night for group in by_suite(ordinary) for night in nights_of(group))
    return [Snapshot(night, table) for night in nights]


def _stored_steps(runs: Sequence[Run]) -> Iterator[_Step]:
    for run in runs:
        for earlier in run.earlier:
            yield _Step(earlier.facts, run.info.facts, earlier.renames, [run])


def _steps_between(snapshots: Sequence[Snapshot]) -> Iterator[_Step]:
    """Each family's latest snapshot, against its earlier nights and against earlier releases."""
    latest = {(night.facts.suite, night.facts.family): night for night in snapshots}
    for after in latest.values():
        for before in snapshots:
            then, now = before.facts, after.facts
            is_earlier = then.family == now.family or release(then.release) < release(now.release)
            if before is not after and then.suite == now.suite and is_earlier:
                yield _Step(then, now, find_renames(before, after), after.night.runs)


def _without_old_names(run: Run, steps: Sequence[_Step]) -> Run:
    old: set[TestId] = set()
    for step in steps:
        if (step.after.suite, step.after.family) == (run.info.suite, run.info.family):
            old.update(rename.old for rename in step.renames)
    return replace(run, records=[r for r in run.records if r.id not in old]) if old else run


def _moves(step: _Step, table: Table) -> Iterator[_Move]:
    """A test has its new name on all machines, so the lines for other machines move too."""
    platform, index = platform_named(step.after.platform or "cpu"), table.on_any_machine
    is_for_other_releases = functools.cache(lambda it: it.holds_back_by_version(step.after))
    ids = (
        {record.id: record.id for run in step.runs for record in run.records}
        if step.renames
        else {}
    )
    for rename in step.renames:
        new = ids.get(rename.new, rename.new)  # The run's own id knows the test's operator.
        old, still_match = new.respelt(rename.old), index.matches(new)
        for rule in index.matches(old):
            is_moved = rule not in still_match and _names_with_device(rule, old, step.before)
            if is_moved and not is_for_other_releases(rule.entry.condition):
                yield _Move(rule, _translated(rule, rename, platform), new)


def _names_with_device(rule: Rule, test: TestId, facts: Facts) -> bool:
    """Whether a line with `{device}` still names the test once the device is filled in."""
    spelt = rule.selectors_for(facts) if rule.has_placeholder else []
    return not spelt or any(selector.depth(test.cls, test.name) is not None for selector in spelt)


def _translated(rule: Rule, rename: Rename, platform: Platform) -> Selector:
    """The rule's selector, with just those segments replaced that no longer match."""
    selector, (file, cls, name) = rule.selector, rename.new.segments
    new_class, gained = cls or MODULE, name.removeprefix(rename.old.name)
    if rule.has_placeholder:
        stem = class_stem(new_class, platform)
        new_class, gained = stem + "{DEVICE}" * (stem != new_class), gained and "_{device}"

    def fits(pattern: str, text: str) -> bool:
        return not pattern or Selector("", "", any_device(pattern)).depth("", text) is not None

    if not fits(selector.file, file):
        selector = selector._replace(file=file)
    if not fits(selector.cls, cls or MODULE):
        selector = selector._replace(cls=new_class)
    if fits(selector.name, rename.old.name):
        return (
            selector
            if fits(selector.name, name)
            else selector._replace(name=selector.name + gained)
        )
    return selector if fits(selector.name, cls) else selector._replace(name=new_class)
