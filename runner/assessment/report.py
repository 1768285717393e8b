"""The report: every result with its status, the findings, and the verdict."""

import functools
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from runner.assessment.findings import FindingGroup, group_findings
from runner.assessment.hindsight import look_back
from runner.assessment.notes import notes_on
from runner.compare.earlier import Labels, compared_with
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
        findings = (result for group in self.groups for result in group.results)
        forgiven = (r.status for r in findings if r.status in UNEXPECTED and self.forgives(r))
        counts = self.counts - Counter(forgiven)
        recovered = (result for group in self.of(Status.RECOVERED) for result in group.results)
        crashes = sum(result.has_crashed for result in recovered)
        figures = [
            counts[Status.REGRESSION] and count(counts[Status.REGRESSION], "regression"),
            counts[Status.XPASS] and f"{counts[Status.XPASS]:,} XPASS",
            counts[Status.MISSING] and f"{counts[Status.MISSING]:,} missing",
            self.problems and count(len(self.problems), "problem"),
            self.verdict is Verdict.PASS and f"{counts[Status.PASSED]:,} passed",
            counts[Status.RECOVERED] and f"{counts[Status.RECOVERED]:,} recovered",
            crashes and f"{crashes:,} of them from a crash or hang",
        ]
        tally = ", ".join(str(figure) for figure in figures if figure)
        return f"{self.verdict.name}: {tally}{caveats([self])}"


def caveats(reports: Sequence[Report]) -> str:
    """What must be said wherever the verdict of these reports appears."""
    causes = list(dict.fromkeys(cause for report in reports for cause in report.narrowed_by))
    forgiven = sum(len(report.forgiven or ()) for report in reports)
    losses = [loss for report in reports for loss in report.losses]
    forgiven += sum(loss.is_forgiven for loss in losses)
    small = [loss.lost for loss in losses if not loss.is_large]
    also_in_baseline = count(forgiven, "finding does", "findings do")
    remarks = {
        f"lost: {count(sum(small), 'test')} in {count(len(small), 'file')}": small,
        f"--new-only: {also_in_baseline} not fail, as the baseline has the same": any(
            report.forgiven is not None for report in reports
        ),
        f"narrowed: {some(causes, 4)}": causes,
        "results of an earlier command": any(run.is_void for r in reports for run in r.runs),
        "on the sample PyTorch": any(report.is_sample for report in reports),
    }
    return "".join(f" ({remark})" for remark, applies in remarks.items() if applies)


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
    findings = [result for group in groups for result in group.results]
    known, new = _known_and_new(findings, runs) if new_only else ([], findings)
    unstable, too_many = over_the_limit(runs, new)
    incomplete = check_runs(runs, results, table, among_suites=among_suites)
    given, problems = problems, [*problems, *incomplete, *too_many, *hindsight.problems]
    notes = [*notes_on(runs, results, table), *hindsight.notes]
    if past.replaced is not None and new and not any(map(compared_with, runs)):
        notes.append(_NO_EARLIER_RUN)
    strict = strict or any(run.info.strict for run in runs)
    verdict = conclude(Counter(r.status for r in new), has_problems=bool(problems), strict=strict)
    return Report(
        runs,
        table,
        results,
        counts,
        groups,
        list(dict.fromkeys(map(str, problems))),
        list(dict.fromkeys(notes)),
        strict,
        unstable,
        Verdict.FAIL if unstable else verdict,
        {(result.run, result.id, result.variant) for result in known} if new_only else None,
        hindsight.losses,
        [problem for problem in given if problem.kind is ProblemKind.UNREADABLE],
    )


def _known_and_new(
    findings: Sequence[Result], runs: Sequence[Run]
) -> tuple[list[Result], list[Result]]:
    """The findings that the baseline has too, and all others."""
    labels = Labels(runs)
    known = [result for result in findings if labels.of(result) is Change.CONTINUING]
    return known, [result for result in findings if labels.of(result) is not Change.CONTINUING]
