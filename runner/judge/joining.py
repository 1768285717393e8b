"""One report from the reports of several suites, each of which keeps the judgement that it has."""

import itertools
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from runner.judge.findings import group_findings
from runner.judge.report import Report
from runner.judge.track_record import Past
from runner.judge.verdict import Status, Verdict

_WORST_LAST = [Verdict.PASS, Verdict.INCOMPLETE, Verdict.FAIL]


def worst_verdict(verdicts: Sequence[Verdict]) -> Verdict:
    return max(verdicts, key=_WORST_LAST.index, default=Verdict.PASS)


def joined(
    parts: Sequence[Report], problems: Sequence[str] = (), past: Past | None = None
) -> Report:
    """No result is judged again, so the whole cannot disagree with its parts.

    The parts come from one command line, and so share their table and their options. `problems`
    are those of the whole, such as a suite that has no report. The findings are grouped anew,
    because a cause, or a line of the table, may concern several suites.
    """
    # In the whole, the numbers of a part's runs go on from those of the part before.
    firsts = itertools.accumulate((len(part.runs) for part in parts), initial=0)
    numbered = list(zip(firsts, parts, strict=False))
    runs = [run for part in parts for run in part.runs]
    results = [replace(r, run=first + r.run) for first, part in numbered for r in part.results]
    forgiven = {
        (first + run, test, variant)
        for first, part in numbered
        for run, test, variant in part.forgiven or ()
    }
    own_problems = [
        f"{part.title}: {problem}" if len(parts) > 1 else problem
        for part in parts
        for problem in part.problems
    ]
    verdicts = [part.verdict for part in parts] + [Verdict.INCOMPLETE] * bool(problems)
    return Report(
        runs=runs,
        table=parts[0].table,
        results=results,
        counts=sum((part.counts for part in parts), Counter[Status]()),
        groups=group_findings(results, runs, parts[0].table, past),
        problems=[*problems, *own_problems],
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        strict=parts[0].strict,
        unstable={(first + run, file) for first, part in numbered for run, file in part.unstable},
        verdict=worst_verdict(verdicts),
        forgiven=None if parts[0].forgiven is None else forgiven,
    )
