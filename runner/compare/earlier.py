"""Choosing the earlier run to compare each run with, and keeping what the comparison shows.

A run stores the comparison as `Earlier` records. So `report` can label its findings again, and
`add` knows what an earlier release did, although the run has replaced that release's folder.
"""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from runner.compare.changes import Changes
from runner.judge.completeness import by_suite
from runner.judge.results import Result
from runner.judge.verdict import FINDINGS
from runner.model.changes import Change, Earlier, Label
from runner.model.counts import Count
from runner.model.facts import Facts, nearest_earlier
from runner.model.ids import ResultKey, TestId
from runner.model.records import Record
from runner.model.runs import Run, RunInfo, RunKind, Selection
from runner.operators.unrecorded import with_known_operators
from runner.support.errors import UserError
from runner.support.files import shown
from runner.table.model import Table


def runs_like(info: RunInfo, candidates: Sequence[Run]) -> list[Run]:
    """The candidates of the run's suite, on its family or else on the nearest earlier release."""
    of_the_suite = [
        run
        for run in candidates
        if run.info.suite == info.suite or RunKind.JUNIT in (run.info.kind, info.kind)
    ]
    nearest = nearest_earlier(info.facts, (run.info.facts for run in of_the_suite))
    chosen = (run for run in of_the_suite if nearest and run.info.family == nearest.family)
    return sorted(chosen, key=lambda run: run.info.start)


def with_changes(
    runs: Sequence[Run], results: Sequence[Result], candidates: Sequence[Run], table: Table
) -> list[Run]:
    """The runs with `earlier` filled in. A run with no fitting candidate keeps what it has."""
    if not candidates:
        return list(runs)
    findings: dict[int, list[Result]] = {id(run): [] for run in runs}
    for result in results:
        if result.status in FINDINGS:
            findings[id(runs[result.run])].append(result)
    updated: dict[int, Run] = {}
    for night in by_suite(runs):
        if nearest := runs_like(night[0].info, candidates):
            changes = Changes(night, nearest, table)
            upgrade = None if changes.is_upgrade else _since_last_release(night, candidates, table)
            for run in night:
                found = findings[id(run)]
                kept = [_kept(changes, run, found)]
                if upgrade and found:
                    kept.append(_carried_on(_kept(upgrade, run, found)))
                kept += (_carried_on(each) for each in run.earlier if each.records or each.renames)
                kept += _still_needed(nearest, run, found, table)
                updated[id(run)] = replace(run, earlier=_once_each(kept))
    return [updated.get(id(run), run) for run in runs]


def _since_last_release(
    night: Sequence[Run], candidates: Sequence[Run], table: Table
) -> Changes | None:
    """The comparison with the nearest earlier release, if a candidate is of one."""
    info = night[0].info
    other_releases = [run for run in candidates if run.info.facts.release != info.facts.release]
    older = runs_like(info, other_releases)
    return Changes(night, older, table) if older else None


def _kept(changes: Changes, run: Run, findings: Sequence[Result]) -> Earlier:
    files = set(run.info.files) or {record.id.file for record in run.records}
    labels = (
        Label(result.id, result.variant, result.status.value, change)
        for result in findings
        if (change := changes.of(result))
    )
    return Earlier(
        changes.earlier_info.facts,
        changes.earlier_info.start,
        tuple(labels),
        tuple(rename for rename in changes.renames if rename.new.file in files),
        tuple(changes.evidence(findings, files)),
        build=changes.earlier_info.build_name,
    )


def _carried_on(earlier: Earlier) -> Earlier:
    return replace(earlier, labels=(), is_carried_on=True, run=0)


def _once_each(kept: Sequence[Earlier]) -> list[Earlier]:
    """One comparison for each earlier run. Of several, the first is the freshest and stays."""
    distinct = {(each.facts, each.started): each for each in reversed(kept)}
    return list(reversed(distinct.values()))


def _still_needed(
    nearest: Sequence[Run], run: Run, findings: Sequence[Result], table: Table
) -> Iterator[Earlier]:
    """The comparisons that the earlier runs had stored, until `add` has acted on them."""
    found = {result.id for result in findings}
    counted = {file for each in table.counts.files.values() for file in each.counts}
    for earlier in (each for before in nearest for each in before.earlier):
        tests = {*(record.id for record in earlier.records), *(r.new for r in earlier.renames)}
        files = (r for r in earlier.renames if r.old in counted and r.new in run.info.files)
        if not found.isdisjoint(tests) or any(r.new not in counted for r in files):
            yield _carried_on(earlier)


def compared_with(run: Run) -> Earlier | None:
    """The comparison that labels the run's findings, if there was one."""
    return next((each for each in run.earlier if not each.is_carried_on), None)


class Labels:
    """The change of each result, as its run has stored it."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._changes = {
            (number, label.id, label.variant, label.status): label.change
            for number, run in enumerate(runs)
            for earlier in run.earlier
            for label in earlier.labels
        }

    def of(self, result: Result) -> Change | None:
        return self._changes.get((result.run, result.id, result.variant, result.status.value))


class NewNames:
    """The renames that some runs have stored. Counts and baselines still have the old names."""

    def __init__(self, runs: Sequence[Run]) -> None:
        renames = (rename for run in runs for each in run.earlier for rename in each.renames)
        self._new = {rename.old: rename.new for rename in renames}
        self.files: dict[str, str] = {old: new for old, new in self._new.items() if old.is_file}

    def __bool__(self) -> bool:
        return bool(self._new)

    def of(self, test: TestId) -> TestId:
        """The test's id today. A test that a renamed file has lost takes the file's new name."""
        if test in self._new or test.file not in self.files:
            return self._new.get(test, test)
        return test.respelt(self.files[test.file] + test.removeprefix(test.file))

    def counts(self, counts: Mapping[str, Count]) -> dict[str, Count]:
        """A renamed file owes what it ran under its old name, unless it has been counted since."""
        moved = {new: counts[old] for old, new in self.files.items() if old in counts}
        others = {file: count for file, count in counts.items() if file not in self.files}
        # A count of 0 is left over from a file that once had the new name.
        return others | moved | {file: count for file, count in others.items() if count.tests}


def require_baseline(infos: Sequence[RunInfo], candidates: Sequence[Run]) -> None:
    """For `--new-only`: only the same family can show that a finding is not new."""
    for info in infos:
        found = runs_like(info, candidates) or [r for r in candidates if r.info.suite == info.suite]
        if not found:
            raise UserError(
                f"--new-only needs an earlier run of {info.suite} to compare with; give one with "
                "--baseline PATH or --history FILE"
            )
        theirs = found[0].info
        if not _may_be_one_family(info.facts, theirs.facts):
            raise UserError(
                f"--new-only cannot compare {info.family_name} with {shown(found[0].folder)}, "
                f"which ran on {theirs.family_name}; give a baseline of the same family and release"
            )


def _may_be_one_family(one: Facts, other: Facts) -> bool:
    """Plain JUnit has only the facts that the user gives, and an unknown fact contradicts none."""
    known = {name: value for name, value in one.as_dict().items() if value}
    also_known = {name: value for name, value in other.as_dict().items() if value}
    return one.updated(also_known | known).family == other.updated(known | also_known).family


def runs_of_earlier_releases(runs: Sequence[Run]) -> list[Run]:
    """What the runs have kept of earlier releases, as runs that hold only some tests.

    A release is left out if one of `runs` is of that release.
    """
    given = {(run.info.suite, run.info.family) for run in runs}
    found: dict[tuple[str, Facts], tuple[Run, Earlier, dict[ResultKey, Record]]] = {}
    for run in runs:
        for each in run.earlier:
            if each.records and (run.info.suite, each.facts.family) not in given:
                *_, records = found.setdefault((run.info.suite, each.facts), (run, each, {}))
                records.update((record.key, record) for record in each.records)
    partial = [
        Run(
            partial_info(run.info, earlier.facts, earlier.started),
            list(records.values()),
            run.folder,
        )
        for run, earlier, records in found.values()
    ]
    return list(with_known_operators(partial, runs)) if partial else []


def partial_info(info: RunInfo, facts: Facts, started: float = 0.0) -> RunInfo:
    """The description of a stand-in run of the same suite under other facts. It owes no test."""
    return RunInfo(
        f"{info.id} on torch {facts.release}",
        RunKind.GATE,
        info.suite,
        facts.updated({"suite": info.suite}),
        selection=Selection(stated=("what another run has kept",)),
        sample=info.sample,
        started=started,
    )
