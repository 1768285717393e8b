"""The report: every result with its status, the findings, and the verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.judge.baseline import Baseline, Comparison
from runner.judge.completeness import check_runs
from runner.judge.coverage import unmatched
from runner.judge.findings import FindingGroup, group_findings
from runner.judge.results import Result, judge_runs
from runner.judge.verdict import Status, Verdict, conclude
from runner.model.records import Run
from runner.support.text import count
from runner.table.model import Table


@dataclass(frozen=True)
class Report:
    runs: Sequence[Run]
    results: list[Result]
    counts: Counter[Status]
    groups: list[FindingGroup]
    problems: list[str]
    """Why the runs are incomplete, apart from missing results."""
    baseline_problems: list[str]
    """Those of them that stand until a report is given another baseline."""
    notes: list[str]
    strict: bool
    verdict: Verdict

    def of(self, status: Status) -> list[FindingGroup]:
        return [group for group in self.groups if group.status is status]

    def folder_of(self, result: Result) -> Path:
        return self.runs[result.run].folder

    @property
    def is_sample(self) -> bool:
        return any(run.info.sample for run in self.runs)

    @property
    def title(self) -> str:
        infos = [run.info for run in self.runs]
        if len(infos) == 1:
            return infos[0].title
        return f"{', '.join(sorted({info.suite for info in infos}))} ({len(infos)} runs)"

    @property
    def conclusion(self) -> str:
        """The last line, such as `FAIL: 15 regressions, 1 XPASS`."""
        counts = self.counts
        parts = [
            counts[Status.REGRESSION] and count(counts[Status.REGRESSION], "regression"),
            counts[Status.XPASS] and f"{counts[Status.XPASS]:,} XPASS",
            counts[Status.MISSING] and f"{counts[Status.MISSING]:,} missing",
            self.problems and count(len(self.problems), "problem"),
            self.verdict is Verdict.PASS and f"{counts[Status.PASSED]:,} passed",
            counts[Status.RECOVERED] and f"{counts[Status.RECOVERED]:,} recovered",
        ]
        where = " (on the sample PyTorch)" if self.is_sample else ""
        return f"{self.verdict.name}: {', '.join(str(part) for part in parts if part)}{where}"


def assess(
    runs: Sequence[Run],
    table: Table,
    *,
    strict: bool = False,
    baseline: Sequence[Run] = (),
    problems: Sequence[str] = (),
) -> Report:
    results = list(judge_runs(runs, table))
    counts = Counter([result.status for result in results])
    problems = [*problems, *check_runs(runs)]
    notes = [
        note for run in runs for note in (*run.info.notes, *table.under(run.info.facts).remarks())
    ]
    notes += [
        f"{rule.place} matches no test ({rule.selector}); `torchgate check --run` suggests its "
        "new name"
        for rule in unmatched(runs, table)
    ]
    earlier = Baseline(baseline, table) if baseline else None
    comparison = earlier.compare(runs) if earlier else Comparison.stored_with(runs)
    problems += comparison.problems
    notes += comparison.notes
    strict = strict or any(run.info.strict for run in runs)
    return Report(
        runs,
        results,
        counts,
        group_findings(results, runs, earlier),
        list(dict.fromkeys(problems)),
        comparison.problems,
        list(dict.fromkeys(notes)),
        strict,
        conclude(counts, has_problems=bool(problems), strict=strict),
    )
