"""The report: every result with its status, the findings, and the verdict."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from runner.assessment.findings import FindingGroup, group_findings, results_in
from runner.assessment.hindsight import look_back
from runner.assessment.notes import notes_on
from runner.compare.comparisons import Labels, compared_with
from runner.compare.past import Past
from runner.counts.losses import Loss
from runner.judge.completeness import check_runs, narrowed_by
from runner.judge.results import Result, judge_runs
from runner.judge.unstable_files import over_the_limit
from runner.judge.verdict import (
    UNEXPECTED,
    Status,
    Verdict,
    conclude,
    fails_the_gate,
)
from runner.model.changes import Change
from runner.model.problems import Problem, ProblemKind
from runner.model.runs import Run
from runner.operators.kernels.lookup import with_earlier_records
from runner.operators.unrecorded import with_known_operators
from runner.support.text import count, some
from runner.table.model import Table

_NO_EARLIER_RUN = (
    "there is no earlier run to tell what broke and what is new; give one with --baseline or "
    "--history"
)


@dataclass(frozen=True)
class Report:
    runs: Sequence[Run]
    table: Table
    results: list[Result]
    counts: Counter[Status]
    groups: list[FindingGroup]
    problems: list[str]
    """In words: what keeps the runs from passing, apart from their results."""
    notes: list[str]
    strict: bool
    unstable: set[tuple[int, str]]
    """Each file, with the number of its run, that has more `recovered` results than it may."""
    verdict: Verdict
    forgiven: Set[tuple[int, str, str]] | None = None
    """Under `--new-only`: the run, id and variant of each finding that the baseline has too."""
    losses: Sequence[Loss] = ()
    """Each file that has lost tests, be they many or few."""
    unreadable: Sequence[Problem] = ()
    """Those of the problems that say that a path held no results."""

    def of(self, status: Status) -> list[FindingGroup]:
        return [group for group in self.groups if group.status is status]

    def folder_of(self, result: Result) -> Path:
        return self.runs[result.run].folder

    @property
    def is_sample(self) -> bool:
        return any(run.info.sample for run in self.runs)

    @functools.cached_property
    def narrowed_by(self) -> list[str]:
        return narrowed_by(self.runs)

    def fails_the_gate(self, result: Result) -> bool:
        is_unstable = (
            result.status is Status.RECOVERED and (result.run, result.id.file) in self.unstable
        )
        is_red = is_unstable or fails_the_gate(result.status, strict=self.strict)
        return is_red and not self.forgives(result)

    def forgives(self, result: Result) -> bool:
        return (result.run, result.id, result.variant) in (self.forgiven or ())

    @property
    def title(self) -> str:
        infos = [run.info for run in self.runs]
        if not infos:
            return "no runs"
        if len(infos) == 1:
            return infos[0].title
        return f"{', '.join(sorted({info.own_name for info in infos}))} ({len(infos)} runs)"

    @property
    def conclusion(self) -> str:
        """The last line, such as `FAIL: 15 regressions, 1 XPASS`."""
        return f"{self.verdict.name}: {', '.join(self._figures())}{caveats([self])}"

    def _figures(self) -> Iterator[str]:
        counts = self.counts.copy()
        for result in results_in(self.groups):
            if result.status in UNEXPECTED and self.forgives(result):
                counts[result.status] -= 1
        if counts[Status.REGRESSION]:
            yield count(counts[Status.REGRESSION], "regression")
        if counts[Status.XPASS]:
            yield f"{counts[Status.XPASS]:,} XPASS"
        if counts[Status.MISSING]:
            yield f"{counts[Status.MISSING]:,} missing"
        if self.problems:
            yield count(len(self.problems), "problem")
        if self.verdict is Verdict.PASS:
            yield f"{counts[Status.PASSED]:,} passed"
        if counts[Status.RECOVERED]:
            yield f"{counts[Status.RECOVERED]:,} recovered"
        if crashes := sum(result.has_crashed for result in results_in(self.of(Status.RECOVERED))):
            yield f"{crashes:,} of them from a crash or hang"


def runs_in(reports: Sequence[Report]) -> list[Run]:
    return list(itertools.chain.from_iterable(report.runs for report in reports))


def caveats(reports: Sequence[Report]) -> str:
    """What must be said wherever the verdict of these reports appears."""
    causes: list[str] = []
    losses: list[Loss] = []
    for report in reports:
        causes += report.narrowed_by
        losses += report.losses
    remarks = []
    if small := [loss.lost for loss in losses if not loss.is_large]:
        remarks.append(f"lost: {count(sum(small), 'test')} in {count(len(small), 'file')}")
    if any(report.forgiven is not None for report in reports):
        forgiven = sum(len(report.forgiven or ()) for report in reports)
        forgiven += sum(loss.is_forgiven for loss in losses)
        findings_do = count(forgiven, "finding does", "findings do")
        let_through = f": {findings_do} not fail, as the baseline has the same"
        remarks.append(f"--new-only{let_through if forgiven else ''}")
    if causes:
        remarks.append(f"narrowed: {some(list(dict.fromkeys(causes)), 4)}")
    if any(run.is_void for run in runs_in(reports)):
        remarks.append("results of an earlier command")
    if any(report.is_sample for report in reports):
        remarks.append("on the sample PyTorch")
    return "".join(f" ({remark})" for remark in remarks)


def assess(
    runs: Sequence[Run],
    table: Table,
    *,
    strict: bool = False,
    problems: Sequence[Problem] = (),
    past: Past | None = None,
    new_only: bool = False,
    among_suites: bool = False,
    accept_command: str = "`add --losses --write`",
) -> Report:
    """Judge some runs by the table, and against what is known of the `past`.

    `problems` are those that the caller has found, and `accept_command` is what the user types to
    accept a loss of tests. `among_suites` says that the command runs other suites too.
    """
    past = past or Past()
    runs = with_known_operators(runs, past.baseline, past.history)
    runs = with_earlier_records(runs, past.baseline, past.history)
    results = list(judge_runs(runs, table))
    hindsight = look_back(
        runs, results, table, past, new_only=new_only, accept_command=accept_command
    )
    runs = hindsight.runs

    counts = Counter([result.status for result in results])
    groups = group_findings(results, runs, table, past.history)
    findings = results_in(groups)
    known, new = _known_and_new(findings, runs) if new_only else ([], findings)
    unstable, too_many = over_the_limit(runs, new)
    incomplete = check_runs(runs, results, table, among_suites=among_suites)
    all_problems = [*problems, *incomplete, *too_many, *hindsight.problems]
    notes = [*notes_on(runs, results, table), *hindsight.notes]
    if past.replaced is not None and new and not any(map(compared_with, runs)):
        notes.append(_NO_EARLIER_RUN)
    strict = strict or any(run.info.strict for run in runs)
    new_counts = Counter(result.status for result in new)
    verdict = conclude(new_counts, has_problems=bool(all_problems), strict=strict)
    forgiven = {(result.run, result.id, result.variant) for result in known}
    return Report(
        runs=runs,
        table=table,
        results=results,
        counts=counts,
        groups=groups,
        problems=list(dict.fromkeys(map(str, all_problems))),
        notes=list(dict.fromkeys(notes)),
        strict=strict,
        unstable=unstable,
        verdict=Verdict.FAIL if unstable else verdict,
        forgiven=forgiven if new_only else None,
        losses=hindsight.losses,
        unreadable=[problem for problem in problems if problem.kind is ProblemKind.UNREADABLE],
    )


def _known_and_new(
    findings: Sequence[Result], runs: Sequence[Run]
) -> tuple[list[Result], list[Result]]:
    """The findings that the baseline has too, and all others."""
    labels = Labels(runs)
    known, new = [], []
    for result in findings:
        if labels.of(result) is Change.CONTINUING:
            known.append(result)
        else:
            new.append(result)
    return known, new
