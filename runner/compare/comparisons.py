"""What a run keeps of its comparison with the earlier night.

A run stores the comparison as `Earlier` records. So `report` can label its findings again, and
`add` knows what an earlier release did, although the run has replaced that release's folder.
"""

from collections.abc import Hashable, Iterator, Sequence

from msgspec.structs import replace

from runner.compare.changes import Changes
from runner.judge.results import Result
from runner.model.changes import Change, Earlier, Label
from runner.model.nights import Night
from runner.model.runs import Run
from runner.table.model import Table


def with_changes(
    night: Night,
    findings: Sequence[Sequence[Result]],
    earlier: Night,
    last_release: Night | None,
    table: Table,
) -> Night:
    """The night with `earlier` filled in for each run. `findings` has a list for each run.

    What `last_release` did is kept too, as evidence for `add`.
    """
    changes = Changes(night, earlier, table)
    upgrade = Changes(night, last_release, table) if last_release else None
    runs = []
    for run, own_findings in zip(night.runs, findings, strict=True):
        kept = [_comparison(changes, run, own_findings)]
        if upgrade and own_findings:
            kept.append(_carried_on(_comparison(upgrade, run, own_findings)))
        kept += (_carried_on(stored) for stored in run.earlier if stored.records or stored.renames)
        kept += _still_needed(earlier, own_findings)
        runs.append(replace(run, earlier=_once_each(kept)))
    return Night(runs)


def _comparison(changes: Changes, run: Run, findings: Sequence[Result]) -> Earlier:
    """What one shard stores of the changes: those of its own findings and files."""
    files = set(run.info.files) or {record.id.file for record in run.records}
    labels = []
    for result in findings:
        if change := changes.of(result):
            labels.append(Label(result.id, result.variant, result.status.value, change))
    return Earlier(
        changes.earlier.info.facts,
        changes.earlier.start,
        tuple(labels),
        tuple(rename for rename in changes.renames if rename.new.file in files),
        tuple(changes.evidence(findings, files)),
        build=changes.earlier.build,
    )


def _carried_on(earlier: Earlier) -> Earlier:
    """A comparison that labels no finding of this run, and is kept only for `add`."""
    return replace(earlier, labels=(), is_carried_on=True, run=0)


def _once_each(kept: Sequence[Earlier]) -> list[Earlier]:
    """Each comparison once. Of several with one night, the first is the freshest and stays.

    Those of two shards differ in their renames, and so both stay.
    """
    distinct: dict[Hashable, Earlier] = {}
    for comparison in kept:
        distinct.setdefault((comparison.facts, comparison.started, comparison.renames), comparison)
    return list(distinct.values())


def _still_needed(earlier: Night, findings: Sequence[Result]) -> Iterator[Earlier]:
    """The comparisons that the earlier night had stored, until `add` has acted on them."""
    tests_with_findings = {result.id for result in findings}
    for shard in earlier.runs:
        for stored in shard.earlier:
            tests = {record.id for record in stored.records}
            tests.update(rename.new for rename in stored.renames)
            if tests & tests_with_findings:
                yield _carried_on(stored)


def compared_with(run: Run) -> Earlier | None:
    """The comparison that labels the run's findings, if there was one."""
    return next((earlier for earlier in run.earlier if not earlier.is_carried_on), None)


class Labels:
    """The change of each result, as its run has stored it."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._changes: dict[tuple[int, str, str, str], Change] = {}
        for number, run in enumerate(runs):
            for earlier in run.earlier:
                for label in earlier.labels:
                    self._changes[number, label.id, label.variant, label.status] = label.change

    def of(self, result: Result) -> Change | None:
        return self._changes.get((result.run, result.id, result.variant, result.status.value))
