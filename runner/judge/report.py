"""The report: every result with its status, the findings, and the verdict."""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.judge.baseline import Baseline, Comparison
from runner.judge.completeness import by_suite, check_runs, narrowed_by
from runner.judge.findings import FindingGroup, group_findings
from runner.judge.matching import unmatched
from runner.judge.operators import unknown_operators, with_known_operators
from runner.judge.results import Result, judge_runs
from runner.judge.stale_operators import stale_operator_notes
from runner.judge.track_record import Past
from runner.judge.verdict import Status, Verdict, conclude, fails_the_gate, recovered_limit
from runner.model.records import Run
from runner.pytorch import environment
from runner.support.files import shown
from runner.support.text import count, some
from runner.table.model import Table


@dataclass(frozen=True)
class Report:
    runs: Sequence[Run]
    results: list[Result]
    counts: Counter[Status]
    groups: list[FindingGroup]
    problems: list[str]
    """Why the runs are incomplete, apart from missing results."""
    comparison: Comparison
    """What has changed against the baseline."""
    notes: list[str]
    strict: bool
    unstable: set[tuple[int, str]]
    """Each file, with the number of its run, that has more `recovered` results than it may."""
    verdict: Verdict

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
        return is_unstable or fails_the_gate(result.status, strict=self.strict)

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
        recovered = (result for group in self.of(Status.RECOVERED) for result in group.results)
        crashes = sum(result.has_crashed for result in recovered)
        parts = [
            counts[Status.REGRESSION] and count(counts[Status.REGRESSION], "regression"),
            counts[Status.XPASS] and f"{counts[Status.XPASS]:,} XPASS",
            counts[Status.MISSING] and f"{counts[Status.MISSING]:,} missing",
            self.problems and count(len(self.problems), "problem"),
            self.verdict is Verdict.PASS and f"{counts[Status.PASSED]:,} passed",
            counts[Status.RECOVERED] and f"{counts[Status.RECOVERED]:,} recovered",
            crashes and f"{crashes:,} of them from a crash or hang",
        ]
        tally = ", ".join(str(part) for part in parts if part)
        return f"{self.verdict.name}: {tally}{caveats([self])}"


def caveats(reports: Sequence[Report]) -> str:
    """What must be said wherever the verdict of these reports appears."""
    causes = list(dict.fromkeys(cause for report in reports for cause in report.narrowed_by))
    remarks = {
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
    problems: Sequence[str] = (),
    past: Past | None = None,
) -> Report:
    """With no `baseline`, the past gives one."""
    if past and not baseline:
        baseline = past.baseline([run.info for run in runs])
    runs = with_known_operators(runs, baseline, past.history if past else None)
    baseline = with_known_operators(baseline, runs)
    results = list(judge_runs(runs, table))
    counts = Counter([result.status for result in results])
    problems = [*problems, *check_runs(runs, results)]
    unstable, complaints = (
        over_the_limit(runs, results) if counts[Status.RECOVERED] else (set(), [])
    )
    problems += complaints
    notes = [
        note for run in runs for note in (*run.info.notes, *table.under(run.info.facts).remarks())
    ]
    notes += filter(
        None, (table.under(facts).held_back() for facts in {r.info.facts for r in runs})
    )
    notes += [
        f"{rule.place} matches no test ({rule.selector}); `check --run` suggests its new name"
        for rule in unmatched(runs, table)
    ]
    notes += [*unknown_operators(runs, table), *stale_operator_notes(runs, table)]
    for first, *others in by_suite(runs):
        notes += [
            f"{shown(run.folder)} differs from {shown(first.folder)}: {change}"
            for run in others
            for change in environment.differences(first.info.environment, run.info.environment)
        ]
    earlier = Baseline(baseline, table) if baseline else None
    comparison = earlier.compare(runs) if earlier else Comparison.stored_with(runs)
    problems += comparison.problems
    notes += comparison.notes
    if past and not baseline:
        notes.append("the history has no earlier night of this suite and family to compare with")
    strict = strict or any(run.info.strict for run in runs)
    return Report(
        runs,
        results,
        counts,
        group_findings(results, runs, table, earlier, past),
        list(dict.fromkeys(problems)),
        comparison,
        list(dict.fromkeys(notes)),
        strict,
        unstable,
        Verdict.FAIL if unstable else conclude(counts, has_problems=bool(problems), strict=strict),
    )


def over_the_limit(
    runs: Sequence[Run], results: Sequence[Result]
) -> tuple[set[tuple[int, str]], list[str]]:
    """The files in which too many tests pass only in a new process, and what to say of each."""
    recovered: dict[tuple[str, object, str], list[Result]] = {}
    for result in results:
        if result.status is Status.RECOVERED and not result.differs_only_warm:
            key = (result.suite, runs[result.run].info.family, result.id.file)
            recovered.setdefault(key, []).append(result)
    unstable, complaints = set(), []
    for (_, _, file), found in recovered.items():
        if len(found) > (limit := recovered_limit(runs[found[0].run].info.max_recovered)):
            unstable |= {(result.run, file) for result in found}
            complaints.append(
                f"{file} has {len(found):,} recovered results, and max_recovered is {limit:,}; an "
                "earlier test may break the process: find it with `repro --bisect`, or raise "
                "the limit"
            )
    return unstable, complaints
