"""The results that need attention, grouped by cause."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from runner.compare.comparisons import Labels, compared_with
from runner.history.reader import History
from runner.history.run_timelines import TimelinesUpTo
from runner.history.timeline import Timeline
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
from runner.operators.scorecard import by_frequency, dtypes_by_frequency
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
        return results_of(self.findings)

    @property
    def operators(self) -> str:
        """Such as `ops: erf; dtypes: float16, float32`, the most frequent first."""
        tests = [result.id for result in self.results]
        lists = {
            "ops": by_frequency(test.op for test in tests),
            "dtypes": dtypes_by_frequency(tests),
        }
        return "; ".join(f"{key}: {some(names, 4)}" for key, names in lists.items() if names)


def findings_in(groups: Iterable[FindingGroup]) -> list[Finding]:
    return list(itertools.chain.from_iterable(group.findings for group in groups))


def results_of(findings: Iterable[Finding]) -> list[Result]:
    return list(itertools.chain.from_iterable(finding.results for finding in findings))


def results_in(groups: Iterable[FindingGroup]) -> list[Result]:
    return results_of(findings_in(groups))


def group_findings(
    results: list[Result],
    runs: Sequence[Run],
    table: Table,
    history: History | None,
) -> list[FindingGroup]:
    """The results that need attention, by status and cause, the most urgent group first."""
    needing_attention = [result for result in results if result.status in FINDINGS]
    by_cause: dict[tuple[Status, str], list[Result]] = {}
    for result in needing_attention:
        cause = "" if result.status is Status.XPASS else same_cause(cause_of(result), result.op)
        by_cause.setdefault((result.status, cause), []).append(result)

    background = _Background(needing_attention, runs, table, history)
    groups = []
    for (status, _), with_one_cause in by_cause.items():
        findings = [background.finding(of_one_test) for of_one_test in _by_test(with_one_cause)]
        label = cause_label((cause_of(finding.first), finding.first.op) for finding in findings)
        findings.sort(key=lambda finding: urgency(finding.change))
        groups.append(FindingGroup(status, label, findings))
    return sorted(groups, key=_place_in_report)


def _by_test(results: Sequence[Result]) -> Iterable[list[Result]]:
    """The results of one test in one suite, under one line of the table, make one finding."""
    by_test: dict[tuple[object, ...], list[Result]] = {}
    for result in results:
        key = (result.id, result.variant, result.suite, result.entry)
        by_test.setdefault(key, []).append(result)
    return by_test.values()


def _place_in_report(group: FindingGroup) -> tuple[int, bool, int, int]:
    """By status. Then crashes that recovered, then what broke, then the largest."""
    first = group.findings[0]
    is_recovered_crash = group.status is Status.RECOVERED and first.first.has_crashed
    by_status = FINDINGS.index(group.status)
    return by_status, not is_recovered_crash, urgency(first.change), -len(group.results)


class _Background:
    """What the runs, the table and the history know about some results."""

    def __init__(
        self, results: list[Result], runs: Sequence[Run], table: Table, history: History | None
    ) -> None:
        self._runs, self._table = runs, table
        all_facts = [run.info.facts for run in runs]
        self._families = [family_label(facts, all_facts) for facts in all_facts]
        self._changes = Labels(runs)
        passing_lines: dict[Rule, None] = {}
        for result in results:
            if result.status is Status.XPASS and (rules := self._winners(result)):
                passing_lines[rules[0]] = None
        self._advice = advise(list(passing_lines), runs, table, history)
        self._timelines = _timelines(results, runs, history) if history else None

    def finding(self, results: list[Result]) -> Finding:
        """`results` are those of one test, on one family of machines or on several."""
        first, runs = results[0], self._runs
        rules = self._winners(first)
        issue, owner = _issue_and_owner(first, runs[first.run].info, rules)
        changes = [self._changes.of(result) for result in results]
        is_compared = any(compared_with(runs[result.run]) for result in results)
        broken = [result for result in results if self._changes.of(result) is Change.BROKE]
        is_listed_xpass = first.status is Status.XPASS and bool(rules)
        return Finding(
            results,
            families=sorted({self._families[result.run] for result in results} - {""}),
            new=len(results) - changes.count(Change.CONTINUING) if is_compared else None,
            issue=issue,
            owner=owner,
            past=[self._timelines[id(result)] for result in results] if self._timelines else [],
            line_advice=self._advice.get(rules[0]) if is_listed_xpass else None,
            unnamed_errors=_unnamed_errors(first, rules),
            change=min(changes, key=urgency),
            between=_builds_compared(runs[broken[0].run]) if broken else None,
        )

    def _winners(self, result: Result) -> list[Rule]:
        facts = self._runs[result.run].info.facts
        return self._table.under(facts).winners(result.id, result.variant)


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


def _issue_and_owner(result: Result, info: RunInfo, rules: Sequence[Rule]) -> tuple[str, str]:
    fields = rules[0].entry.fields if rules else EntryFields("")
    labels = info.files.get(result.id.file, FileInfo()).owners
    return fields.issue, fields.owner or ", ".join(labels)


def _unnamed_errors(result: Result, rules: Sequence[Rule]) -> tuple[str, ...]:
    if not rules or rules[0].expect is not Expect.FLAKY:
        return ()
    unnamed = []
    for attempt in result.attempts:
        can_be_excused = attempt.outcome in FAILURES and not attempt.before_tests
        if can_be_excused and not is_allowed(attempt, rules):
            unnamed.append(attempt)
    return errors_naming(unnamed)
