"""The guard through which `add`, `prune` and `check` pass every edit of the table.

A command proposes changes. The guard judges the runs that the command was given under the table as
it would then be, and withholds each proposal that would hide a healthy test or turn a result red.
So a mistake in a command's reasoning costs an edit, and never a verdict.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from runner.judge.results import Result, judge_runs
from runner.judge.verdict import Status, fails_the_gate
from runner.model.ids import TestId
from runner.model.records import FAILURES, that_ran
from runner.model.runs import Run, RunKind
from runner.model.selectors import Expect, Index, OpFilter, Selector
from runner.support.files import shown
from runner.support.text import count, some
from runner.table.editor import Edits
from runner.table.model import EntryFields, Rule, Table, any_device

_FINDINGS = {
    Status.REGRESSION: "a regression",
    Status.XPASS: "an XPASS",
    Status.RECOVERED: "recovered, which fails a strict run",
}


class NewLine(NamedTuple):
    path: Path
    fields: EntryFields
    selector: Selector


class Renaming(NamedTuple):
    rule: Rule
    selector: Selector
    keeps_old: bool


@dataclass(frozen=True, eq=False)
class Proposal:
    """Changes of the table that are made together, or not at all."""

    removed: Sequence[Rule] = ()
    added: Sequence[NewLine] = ()
    renamed: Sequence[Renaming] = ()
    narrowed: Sequence[tuple[Rule, OpFilter]] = ()
    """Lines that keep only some of their operators and dtypes."""

    @property
    def lines(self) -> Iterator[tuple[Selector, EntryFields]]:
        """Every line that the proposal takes away or brings."""
        yield from ((rule.selector, rule.entry.fields) for rule in self.removed)
        yield from ((line.selector, line.fields) for line in self.added)
        yield from ((rule.selector, rule.entry.fields) for rule, _ in self.narrowed)
        for rule, selector, _ in self.renamed:
            yield from ((rule.selector, rule.entry.fields), (selector, rule.entry.fields))


@dataclass(frozen=True)
class SafeEdits:
    edits: Edits
    table: Table
    """The table as it will be."""
    withheld: dict[Proposal, str]
    """For each proposal that is not among the edits: the harm that it would have done."""

    @property
    def remarks(self) -> list[str]:
        harms = list(self.withheld.values())
        left_out = count(len(harms), "change was", "changes were")
        return [f"{left_out} left out, because otherwise {some(harms)}"] if harms else []


def guarded(
    proposals: Sequence[Proposal], runs: Sequence[Run], table: Table, after: Edits | None = None
) -> SafeEdits:
    """Edit `table` by the harmless proposals.

    If `table` is itself the outcome of edits that are not written yet, `after` holds those edits.
    """
    if not proposals:
        return SafeEdits(after or Edits(), table, {})
    index = _index_of(proposals)
    evidence = _only(runs, index.matches)
    withheld: dict[Proposal, str] = {}
    while True:
        edits = _edits_for((p for p in proposals if p not in withheld), Edits(after))
        edited = edits.applied_to(table)
        found: dict[Proposal, str] = {}
        for effect in _effects(evidence, table, edited):
            for proposal in effect.causes(index, withheld):
                if harm := effect.harm(proposal):
                    found.setdefault(proposal, harm)
        if not found:
            return SafeEdits(edits, edited, withheld)
        withheld |= found


def _only(runs: Sequence[Run], is_wanted: Callable[[TestId], object]) -> list[Run]:
    return [replace(run, records=[r for r in run.records if is_wanted(r.id)]) for run in runs]


def _effects(runs: Sequence[Run], table: Table, edited: Table) -> Iterator["_Effect"]:
    """The effect on each result that could be harmed. After `add`, most are simply `xfail`."""
    results = judge_runs(runs, edited, every_file=True)
    open_to_harm = {r.id for r in results if r.status not in (Status.XFAIL, Status.SKIPPED)}
    runs = _only(runs, open_to_harm.__contains__)
    before = _latest(list(judge_runs(runs, table, every_file=True)), runs)
    failing = {
        record.id
        for run in runs
        for record in run.records
        if any(attempt.outcome in FAILURES for attempt in record.attempts)
    }
    for position, now in enumerate(judge_runs(runs, edited, every_file=True)):
        if then := before.get(position):
            yield _Effect(runs[now.run], then, now, table, edited, now.id in failing)


@dataclass(frozen=True)
class _Effect:
    """One result, as the table judges it today and as the edited table would."""

    run: Run
    then: Result
    now: Result
    table: Table
    edited: Table
    has_failed: bool
    """Whether the test failed in any of the runs."""

    def causes(
        self, index: Index[tuple[Proposal, EntryFields]], withheld: Container[Proposal]
    ) -> list[Proposal]:
        """The proposals that take away the result's line, or that bring its new one.

        If the status changes and no line is plainly the cause, all that name the test are suspect.
        """
        changed = self._entries(self.table) ^ self._entries(self.edited)
        if not changed and self.then.status is self.now.status:
            return []
        matches = [(p, fields) for p, fields in index.matches(self.now.id) if p not in withheld]
        return [p for p, fields in matches if fields in changed] or [p for p, _ in matches]

    def harm(self, proposal: Proposal) -> str:
        """What is wrong with the effect, if anything."""
        then, now, strict = self.then.status, self.now.status, self.run.info.strict
        where = f"{self.now.name} in {shown(self.run.folder)}"
        if fails_the_gate(now, strict=strict) and not fails_the_gate(then, strict=strict):
            return f"{where} would become {_FINDINGS[now]}"
        if self.then.attempts and not any(a.outcome in FAILURES for a in self.then.attempts):
            # A flake keeps its entry under a new name, although most runs show it passing.
            is_excused = self._is_flaky(self.edited) and not self._is_flaky(self.table)
            is_excused &= then is Status.PASSED and not (self.has_failed or proposal.renamed)
            if is_excused or (now is Status.DESELECTED and then is not now):
                return f"{where} would be hidden, although it did not fail"
        return ""

    def _entries(self, table: Table) -> set[EntryFields]:
        winners = table.under(self.run.info.facts).winners(self.now.id, self.now.variant)
        return {rule.entry.fields for rule in winners}

    def _is_flaky(self, table: Table) -> bool:
        return any(fields.expect is Expect.FLAKY for fields in self._entries(table))


def _index_of(proposals: Iterable[Proposal]) -> Index[tuple[Proposal, EntryFields]]:
    index: Index[tuple[Proposal, EntryFields]] = Index()
    for proposal in proposals:
        for selector, fields in proposal.lines:
            index.add(Selector.of(any_device(str(selector))), fields.expect, (proposal, fields))
    return index


def _latest(results: Sequence[Result], runs: Sequence[Run]) -> dict[int, Result]:
    """The results that still count, by their position: those that no later run has overtaken.

    A probe runs a test apart from its neighbours, so a probe never overtakes an ordinary run.
    """
    starts = [run.info.start for run in runs]
    places = [(run.info.suite, run.info.family) for run in runs]
    is_probe = [run.info.kind is RunKind.PROBE for run in runs]
    last: dict[object, float] = {}

    def enter(number: int, subject: object) -> None:
        for for_probes in {True, is_probe[number]}:
            key = (subject, places[number], for_probes)
            last[key] = max(last.get(key, 0), starts[number])

    for result in results:
        if that_ran(result.attempts):
            enter(result.run, (result.id, result.variant))
    for number, run in enumerate(runs):
        for file in run.info.files if not is_probe[number] else ():
            enter(number, file)

    def counts(result: Result) -> bool:
        # A test that is now skipped will not run again, so any later run of its file overtakes it.
        is_skipped = result.status is Status.DESELECTED and not is_probe[result.run]
        subject = result.id.file if is_skipped else (result.id, result.variant)
        key = (subject, places[result.run], is_probe[result.run])
        return starts[result.run] >= last.get(key, 0)

    return {position: result for position, result in enumerate(results) if counts(result)}


def _edits_for(proposals: Iterable[Proposal], edits: Edits) -> Edits:
    entries: dict[tuple[Path, EntryFields], list[Selector]] = {}
    for proposal in proposals:
        for rule in proposal.removed:
            edits.remove(rule)
        for rule, selector, keeps_old in proposal.renamed:
            edits.rename(rule, selector, keeps_old=keeps_old)
        for rule, only in proposal.narrowed:
            edits.narrow(rule, only)
        for path, fields, selector in proposal.added:
            entries.setdefault((path, fields), []).append(selector)
    for (path, fields), selectors in entries.items():
        edits.add(path, fields, selectors, in_order=True)
    return edits
