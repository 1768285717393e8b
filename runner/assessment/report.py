"""The report: every result with its status, the findings, and the verdict."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from runner.assessment.findings import FindingGroup, group_findings
from runner.assessment.notes import notes_on
from runner.compare.baseline import Baseline
from runner.compare.earlier import Labels, compared_with, require_baseline, runs_like, with_changes
from runner.counts.losses import Memory, judge_losses, with_memory
from runner.history.past import Past
from runner.judge.completeness import by_suite, check_runs, narrowed_by
from runner.judge.results import Result, judge_runs
from runner.judge.unstable import over_the_limit
from runner.judge.verdict import (
    UNEXPECTED,
    Status,
    Verdict,
    conclude,
    fails_the_gate,
)
from runner.model.changes import Change
from runner.model.problems import Problem
from runner.model.runs import Run
from runner.operators.unrecorded import with_known_operators
from runner.store.plain_junit import run_key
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
        if len(infos) == 1:
            return infos[0].title
        return f"{', '.join(sorted({info.suite for info in infos}))} ({len(infos)} runs)"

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
    also_in_baseline = count(forgiven, "finding does", "findings do")
    remarks = {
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
    baseline: Sequence[Run] = (),
    problems: Sequence[Problem] = (),
    past: Past | None = None,
    replaced: Sequence[Run] | None = None,
    new_only: bool = False,
    accept_command: str = "`add --write`",
) -> Report:
    """Judge some runs by the table, and against whatever earlier runs there are.

    With no `baseline`, the last night of `past` is the baseline. With neither, the findings are
    compared with the runs that `run` has `replaced`. `problems` are those that the caller has
    found, and `accept_command` is what the user types to accept a loss of tests.
    """
    memory = _memory(runs, table, baseline, past, new_only=new_only)
    earlier_runs = memory.baseline.runs if memory.baseline else ()
    runs = with_known_operators(runs, earlier_runs, past.history if past else None)
    results = list(judge_runs(runs, table))
    if not any(runs_like(run.info, earlier_runs) for run in runs):
        earlier_runs = replaced or ()
    runs = with_memory(with_changes(runs, results, earlier_runs, table), table, memory)

    counts = Counter([result.status for result in results])
    groups = group_findings(results, runs, table, past)
    findings = [result for group in groups for result in group.results]
    known, new = _known_and_new(findings, runs) if new_only else ([], findings)
    unstable, too_many = over_the_limit(runs, new)
    losses, notes_on_losses = judge_losses(runs, table, accept_command)
    problems = [*problems, *check_runs(runs, results, table), *too_many, *losses]
    notes = [*notes_on(runs, results, table), *notes_on_losses, *_notes_on_baseline(runs, memory)]
    if replaced is not None and new and not any(map(compared_with, runs)):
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
    )


def _memory(
    runs: Sequence[Run], table: Table, named: Sequence[Run], past: Past | None, *, new_only: bool
) -> Memory:
    """The earlier runs to compare with: those that the user has `named`, or else the history's."""
    infos = [run.info for run in runs]
    if new_only:  # Against itself, a run would have no new finding.
        own = set(map(run_key, infos))
        named = [run for run in named if run_key(run.info) not in own]
    earlier = past.baseline(infos) if past and not named else named
    if new_only:
        require_baseline(infos, earlier)
    earlier = with_known_operators(earlier, runs, past.history if past else None)
    return Memory(Baseline(earlier, table) if earlier else None, named, past)


def _known_and_new(
    findings: Sequence[Result], runs: Sequence[Run]
) -> tuple[list[Result], list[Result]]:
    """The findings that the baseline has too, and all others."""
    labels = Labels(runs)
    known = [result for result in findings if labels.of(result) is Change.CONTINUING]
    return known, [result for result in findings if labels.of(result) is not Change.CONTINUING]


def _notes_on_baseline(runs: Sequence[Run], memory: Memory) -> Iterator[str]:
    if memory.baseline:
        for first, *_ in by_suite(runs):
            yield from memory.baseline.notes_on(first.info)
    elif memory.past:
        yield "the history has no earlier night of this suite and family to compare with"
