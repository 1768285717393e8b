"""One report from the reports of several suites, each of which keeps the judgement that it has."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from runner.assessment.findings import group_findings
from runner.assessment.report import Report
from runner.counts.losses import Loss
from runner.history.reader import History
from runner.judge.results import Result
from runner.judge.verdict import Status, Verdict
from runner.model.problems import Problem
from runner.model.runs import Run

_WORST_LAST = [Verdict.PASS, Verdict.INCOMPLETE, Verdict.FAIL]


def worst_verdict(verdicts: Sequence[Verdict]) -> Verdict:
    return max(verdicts, key=_WORST_LAST.index, default=Verdict.PASS)


def joined(
    reports: Sequence[Report], problems: Sequence[str] = (), history: History | None = None
) -> Report:
    """No result is judged again, so the joined report cannot disagree with any suite's own.

    The reports come from one command line, and so share their table and their options. `problems`
    belong to none of them, as when a suite has no report. The findings are grouped anew, because a
    cause, or a line of the table, may concern several suites.
    """
    runs: list[Run] = []
    results: list[Result] = []
    forgiven: set[tuple[int, str, str]] = set()
    unstable: set[tuple[int, str]] = set()
    losses: list[Loss] = []
    unreadable: list[Problem] = []
    notes: list[str] = []
    all_problems = list(problems)
    for report in reports:
        first = len(runs)  # The numbers of each report's runs go on from those of the one before.
        runs += report.runs
        results += [replace(result, run=first + result.run) for result in report.results]
        forgiven |= {(first + run, test, variant) for run, test, variant in report.forgiven or ()}
        unstable |= {(first + run, file) for run, file in report.unstable}
        losses += report.losses
        unreadable += report.unreadable
        notes += report.notes
        prefix = f"{report.title}: " if len(reports) > 1 else ""
        all_problems += [prefix + problem for problem in report.problems]
    verdicts = [report.verdict for report in reports]
    if problems:
        verdicts.append(Verdict.INCOMPLETE)
    return Report(
        runs=runs,
        table=reports[0].table,
        results=results,
        counts=sum((report.counts for report in reports), Counter[Status]()),
        groups=group_findings(results, runs, reports[0].table, history),
        problems=all_problems,
        notes=list(dict.fromkeys(notes)),
        strict=reports[0].strict,
        unstable=unstable,
        verdict=worst_verdict(verdicts),
        forgiven=None if reports[0].forgiven is None else forgiven,
        losses=losses,
        unreadable=unreadable,
    )
