"""The report: every result with its status, the findings, and the verdict."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner.facts import Facts
from runner.plugin.selectors import file_of
from runner.reports.baseline import Baseline
from runner.reports.completeness import check_runs
from runner.reports.coverage import unmatched
from runner.results.outcomes import headline
from runner.results.records import (
    FAILURES,
    NOT_RUN,
    Attempt,
    Outcome,
    Record,
    Run,
    RunInfo,
    display_name,
)
from runner.table.model import Rule, Table
from runner.text import count
from runner.verdict import Status, Verdict, conclude, judge

_SHOWN = (Status.REGRESSION, Status.XPASS, Status.RECOVERED, Status.MISSING)
_NUMBER = re.compile(r"\b0x[0-9a-f]+|(?<![\w.])-?\d[\d.]*(e[-+]?\d+)?|(?<=/tmp)\S+")


class Place(Struct, frozen=True, gc=False):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Result(Struct, frozen=True, gc=False):
    """One line of `results.jsonl`."""

    id: str
    suite: str
    variant: str
    status: Status
    attempts: tuple[Attempt, ...]
    entry: Place | None
    run: int

    @property
    def name(self) -> str:
        return display_name(self.id, self.variant)

    @property
    def evidence(self) -> Attempt | None:
        """The attempt that shows why it has this status."""
        ran = [attempt for attempt in self.attempts if attempt.outcome not in NOT_RUN]
        if self.status in (Status.RECOVERED, Status.FLAKY):
            ran = [attempt for attempt in ran if attempt.outcome in FAILURES] or ran
        return (ran or self.attempts)[-1] if self.attempts else None


@dataclass(frozen=True)
class Finding:
    """One test that needs attention, on one family of machines or on several."""

    results: list[Result]
    families: list[str]
    is_new: bool | None
    """Against the baseline, if there is one."""

    @property
    def first(self) -> Result:
        return self.results[0]


@dataclass(frozen=True)
class Group:
    status: Status
    cause: str
    findings: list[Finding]


@dataclass(frozen=True)
class Report:
    runs: Sequence[Run]
    results: list[Result]
    counts: Counter[Status]
    groups: list[Group]
    problems: list[str]
    """Why the runs are incomplete, apart from missing results."""
    notes: list[str]
    strict: bool
    verdict: Verdict

    def of(self, status: Status) -> list[Group]:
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
    if earlier:
        vanished = earlier.compare(runs)
        runs = [_with_vanished(run, vanished.problems) for run in runs]
        notes += vanished.notes
    problems += [problem for run in runs for problem in run.info.vanished]
    strict = strict or any(run.info.strict for run in runs)
    return Report(
        runs,
        results,
        counts,
        _groups([result for result in results if result.status in _SHOWN], runs, earlier),
        list(dict.fromkeys(problems)),
        list(dict.fromkeys(notes)),
        strict,
        conclude(counts, has_problems=bool(problems), strict=strict),
    )


def _with_vanished(run: Run, problems: list[str]) -> Run:
    return replace(run, info=replace(run.info, vanished=tuple(problems)))


def judge_runs(runs: Sequence[Run], table: Table) -> Iterator[Result]:
    places: dict[Rule, Place] = {}
    for number, run in enumerate(runs):
        expectations, suite = table.under(run.info.facts), run.info.suite
        find = expectations.index.winners
        for record in run.records:
            test, variant = record.id, record.variant
            winners = expectations.winners(test, variant) if variant else find(test)
            status, place = judge(record.attempts, winners), None
            if winners:
                rule = winners[0]
                place = places.get(rule) or places.setdefault(
                    rule, Place(rule.entry.file, rule.line)
                )
            if "::" in test or not _goes_without_saying(record, status, run.info):
                yield Result(test, suite, variant, status, record.attempts, place, number)


def _goes_without_saying(record: Record, status: Status, info: RunInfo) -> bool:
    """A file's own result is left out where its tests speak for it."""
    return info.has_tests(record.id) and record.is_uneventful and status is not Status.XPASS


def family_label(facts: Facts, others: Sequence[Facts]) -> str:
    """The fewest facts that tell this family of machines from the others."""
    names = [n for n in ("arch", "os", "python") if len({other.get(n) for other in others}) > 1]
    if len({other.platform for other in others}) > 1:
        names.insert(0, "platform")
    return " ".join(filter(None, map(facts.get, names)))


def cause_of(result: Result) -> str:
    attempt = result.evidence
    if result.status is Status.MISSING or attempt is None:
        return file_of(result.id)
    if attempt.outcome is Outcome.EXPECTED_FAILURE:
        return "fails as PyTorch expects, but the table says pass"
    return headline(attempt.message) or attempt.outcome.value.replace("_", " ")


def same_cause(cause: str) -> str:
    """Messages that differ only in their numbers have one cause."""
    return _NUMBER.sub("N", cause[:300])


def _groups(results: list[Result], runs: Sequence[Run], baseline: Baseline | None) -> list[Group]:
    everyone = [run.info.facts for run in runs]
    labels = [family_label(facts, everyone) for facts in everyone]
    grouped: dict[tuple[Status, str], dict[tuple[str, ...], list[Result]]] = {}
    for result in results:
        cause = "" if result.status is Status.XPASS else same_cause(cause_of(result))
        rows = grouped.setdefault((result.status, cause), {})
        rows.setdefault((result.id, result.variant, result.suite, str(result.entry)), []).append(
            result
        )

    def finding(same: list[Result]) -> Finding:
        families = sorted({labels[result.run] for result in same} - {""})
        if baseline is None:
            return Finding(same, families, None)
        known = (baseline.status(runs[r.run].info, r.id, r.variant) is r.status for r in same)
        return Finding(same, families, not all(known))

    groups = [
        Group(
            status,
            cause_of(next(iter(rows.values()))[0]),
            [finding(same) for same in rows.values()],
        )
        for (status, _), rows in grouped.items()
    ]
    return sorted(groups, key=lambda group: (_SHOWN.index(group.status), -len(group.findings)))
