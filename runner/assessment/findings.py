"""The results that need attention, grouped by cause."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from runner.compare.earlier import Labels, compared_with
from runner.history.reader import History
from runner.history.timeline import Timeline
from runner.history.tonight import TimelinesUpTo
from runner.judge.causes import cause_label, cause_of, same_cause
from runner.judge.entry_errors import errors_naming
from runner.judge.results import Result
from runner.judge.verdict import FINDINGS, Status, is_allowed
from runner.model.behaviour import Behaviour
from runner.model.build_names import Between, between
from runner.model.changes import Change, urgency
from runner.model.facts import family_label
from runner.model.ids import ResultKey
from runner.model.records import FAILURES
from runner.model.runs import FileInfo, Run, RunInfo
from runner.model.selectors import Expect
from runner.operators.scorecard import by_frequency
from runner.support.text import some
from runner.table.model import EntryFields, Rule, Table
from runner.upkeep.pruning.advice import LineAdvice, advise


@dataclass(frozen=True)
class Finding:
    """One test that needs attention, on one family of machines or on several."""

    results: list[Result]
    families: list[str]
    new: int | None
    """How many of the results the earlier run lacks, if there is such a run."""
    issue: str = ""
    owner: str = ""
    """The `owner` of the test's entry, or else the labels of its file's `# Owner(s):` line."""
    past: Sequence[Timeline] = ()
    """The timeline of each result, if a history was given."""
    line_advice: LineAdvice | None = None
    """For the XPASS of a `fail` entry: what `prune` makes of its line."""
    unnamed_errors: Sequence[str] = ()
    """Under a `flaky` entry: what the entry's `error` would have to name to allow this failure."""
    change: Change | None = None
    """How the finding relates to the earlier run. None if no earlier run can tell."""
    between: Between | None = None
    """For a finding that broke: the builds of the earlier run and of this one, if they differ."""

    @property
    def is_new(self) -> bool | None:
        return None if self.new is None else self.new > 0

    @property
    def is_flaky(self) -> bool:
        """By the history, on any of its families."""
        return any(timeline.state() is Behaviour.FLAKY for timeline in self.past)

    @property
    def first(self) -> Result:
        return self.results[0]


@dataclass(frozen=True)
class FindingGroup:
    status: Status
    cause: str
    findings: list[Finding]

    @property
    def results(self) -> list[Result]:
        return [result for finding in self.findings for result in finding.results]

    @property
    def operators(self) -> str:
        """Such as `ops: erf; dtypes: float16, float32`, the most frequent first."""
        tests = [result.id for result in self.results]
        lists = {
            "ops": by_frequency(test.op for test in tests),
            "dtypes": by_frequency(dtype for test in tests for dtype in test.dtypes),
        }
        return "; ".join(f"{key}: {some(names, 4)}" for key, names in lists.items() if names)


def findings_in(groups: Iterable[FindingGroup]) -> list[Finding]:
    return [finding for group in groups for finding in group.findings]


def results_in(groups: Iterable[FindingGroup]) -> list[Result]:
    return [result for group in groups for result in group.results]


def group_findings(
    results: list[Result],
    runs: Sequence[Run],
    table: Table,
    history: History | None,
) -> list[FindingGroup]:
    everyone = [run.info.facts for run in runs]
    labels = [family_label(facts, everyone) for facts in everyone]
    stored = Labels(runs)
    grouped: dict[tuple[Status, str], dict[tuple[str, ...], list[Result]]] = {}
    wanted = [result for result in results if result.status in FINDINGS]
    for result in wanted:
        cause = "" if result.status is Status.XPASS else same_cause(cause_of(result), result.op)
        rows = grouped.setdefault((result.status, cause), {})
        rows.setdefault((result.id, result.variant, result.suite, str(result.entry)), []).append(
            result
        )

    lines = {
        id(result): rules[0]
        for result in wanted
        if result.status is Status.XPASS and (rules := _winners(result, runs, table))
    }
    advice = advise(list(dict.fromkeys(lines.values())), runs, table, history)
    timelines = _timelines(wanted, runs, history) if history else {}

    def finding(same: list[Result]) -> Finding:
        first, changes = same[0], list(map(stored.of, same))
        is_compared = any(compared_with(runs[result.run]) for result in same)
        rules = _winners(first, runs, table)
        broken = [result for result in same if stored.of(result) is Change.BROKE]
        return Finding(
            same,
            sorted({labels[result.run] for result in same} - {""}),
            len(same) - changes.count(Change.CONTINUING) if is_compared else None,
            *_issue_and_owner(first, runs[first.run].info, rules),
            [timelines[id(result)] for result in same if history],
            advice.get(rules[0]) if id(first) in lines else None,
            _unnamed_errors(first, rules),
            min(changes, key=urgency),
            _builds_compared(runs[broken[0].run]) if broken else None,
        )

    groups = [
        FindingGroup(
            status,
            cause_label((cause_of(first), first.op) for first, *_ in rows.values()),
            sorted(map(finding, rows.values()), key=lambda each: urgency(each.change)),
        )
        for (status, _), rows in grouped.items()
    ]
    return sorted(
        groups,
        key=lambda group: (
            FINDINGS.index(group.status),
            not _is_recovered_crash(group),
            urgency(group.findings[0].change),
            -len(group.results),
        ),
    )


def _builds_compared(run: Run) -> Between | None:
    """The build of the earlier run that this one was compared with, and its own."""
    earlier = compared_with(run)
    return between(earlier.build, run.info.build_name) if earlier else None


def _timelines(results: list[Result], runs: Sequence[Run], history: History) -> dict[int, Timeline]:
    """By the identity of each result."""
    by_run = [TimelinesUpTo(run, history) for run in runs]
    timelines = {}
    for result in sorted(results, key=lambda result: result.id):
        key = ResultKey(result.id, result.variant)
        timelines[id(result)] = by_run[result.run].of(key, result.attempts)
    return timelines


def _winners(result: Result, runs: Sequence[Run], table: Table) -> list[Rule]:
    return table.under(runs[result.run].info.facts).winners(result.id, result.variant)


def _issue_and_owner(result: Result, info: RunInfo, rules: Sequence[Rule]) -> tuple[str, str]:
    fields = rules[0].entry.fields if rules else EntryFields("")
    labels = info.files.get(result.id.file, FileInfo()).owners
    return fields.issue, fields.owner or ", ".join(labels)


def _unnamed_errors(result: Result, rules: Sequence[Rule]) -> tuple[str, ...]:
    if not rules or rules[0].expect is not Expect.FLAKY:
        return ()
    failures = (a for a in result.attempts if a.outcome in FAILURES and not a.before_tests)
    return errors_naming(attempt for attempt in failures if not is_allowed(attempt, rules))


def _is_recovered_crash(group: FindingGroup) -> bool:
    return group.status is Status.RECOVERED and group.findings[0].first.has_crashed
