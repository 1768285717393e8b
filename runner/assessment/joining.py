"""One report from the reports of several suites, each of which keeps the judgement that it has."""

import itertools
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from runner.assessment.findings import group_findings
from runner.assessment.report import Report
from runner.history.reader import History
from runner.judge.verdict import Status, Verdict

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
    # In the joined report, the numbers of each report's runs go on from those of the one before.
    firsts = itertools.accumulate((len(report.runs) for report in reports), initial=0)
    numbered = list(zip(firsts, reports, strict=False))
    runs = [run for report in reports for run in report.runs]
    results = [replace(r, run=first + r.run) for first, each in numbered for r in each.results]
    forgiven = {
        (first + run, test, variant)
        for first, report in numbered
        for run, test, variant in report.forgiven or ()
    }
    own_problems = [
        f"{report.title}: {problem}" if len(reports) > 1 else problem
        for report in reports
        for problem in report.problems
    ]
    verdicts = [report.verdict for report in reports] + [Verdict.INCOMPLETE] * bool(problems)
    return Report(
        runs=runs,
        table=reports[0].table,
        results=results,
        counts=sum((report.counts for report in reports), Counter[Status]()),
        groups=group_findings(results, runs, reports[0].table, history),
        problems=[*problems, *own_problems],
        notes=list(dict.fromkeys(note for report in reports for note in report.notes)),
        strict=reports[0].strict,
        unstable={(first + run, file) for first, each in numbered for run, file in each.unstable},
        verdict=worst_verdict(verdicts),
        forgiven=None if reports[0].forgiven is None else forgiven,
        losses=[loss for report in reports for loss in report.losses],
    )
