"""All that the history has to say in the morning. The terminal, the JSON and the page show this."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from runner.history.causes import Case, SharedCause, by_cause, count_tests
from runner.history.file_changes import Jump, Slowdown, jumps_in, slowdown_of
from runner.history.file_marks import FileMarks
from runner.history.rates import NightTotals, totals_of
from runner.history.reader import History
from runner.history.series import DAY, Series
from runner.history.trends import WITH_A_CAUSE, Trend, trend_of


@dataclass(frozen=True)
class TrendGroup:
    trend: Trend
    cases: list[Case]
    """The newest first. Of flaky tests, those that fail most often come first."""
    causes: list[SharedCause]

    @property
    def tests(self) -> int:
        return count_tests(self.cases)


@dataclass(frozen=True)
class Overview:
    series: Sequence[Series]
    groups: list[TrendGroup]
    """One for each trend that has a cause, the most urgent first."""
    jumps: list[Jump]
    slowdowns: list[Slowdown]
    totals: dict[Series, list[NightTotals]]


def overview_of(history: History) -> Overview:
    gatherer = _Gatherer(history)
    for file in history.files:
        for series in history.series:
            marks = FileMarks.of(history, file, series)
            if marks.width:
                gatherer.add(marks, series)
    return gatherer.overview()


class _Gatherer:
    def __init__(self, history: History) -> None:
        self._history = history
        self._cases: dict[Trend, list[Case]] = {trend: [] for trend in WITH_A_CAUSE}
        self._jumps: list[Jump] = []
        self._slowdowns: list[Slowdown] = []
        self._marks_with_a_failure: dict[Series, Counter[str]] = defaultdict(Counter)

    def add(self, marks: FileMarks, series: Series) -> None:
        for slot in marks.slots_with_a_failure():
            if slot != marks.own_slot:
                self._marks_with_a_failure[series][marks.marks_at(slot)] += 1
            if series.is_current:
                timeline = marks.timeline_at(slot)
                if (trend := trend_of(timeline)) in WITH_A_CAUSE:
                    self._cases[trend].append(Case(series, timeline, marks.last_error_at(slot)))
        if series.is_current:
            self._jumps += jumps_in(marks, series)
            if slowdown := slowdown_of(marks, series):
                self._slowdowns.append(slowdown)

    def overview(self) -> Overview:
        groups = [_in_order(trend, cases) for trend, cases in self._cases.items()]
        self._jumps.sort(key=lambda jump: (jump.night.start, jump.gone + jump.new), reverse=True)
        self._slowdowns.sort(key=lambda slowdown: slowdown.usual - slowdown.seconds)
        totals = {}
        for series in self._history.series:
            totals[series] = totals_of(self._history, series, self._marks_with_a_failure[series])
        return Overview(self._history.series, groups, self._jumps, self._slowdowns, totals)


def _in_order(trend: Trend, cases: list[Case]) -> TrendGroup:
    if trend is Trend.FLAKY:
        cases.sort(key=_share_of_failures, reverse=True)
        return TrendGroup(trend, cases, by_cause(cases))
    cases.sort(key=lambda case: case.timeline.since.start, reverse=True)
    causes = sorted(by_cause(cases), key=lambda cause: count_tests(cause.cases), reverse=True)
    if trend is not Trend.ALWAYS_FAILING:  # Among the causes of one day, the largest stays first.
        causes.sort(key=lambda cause: cause.cases[0].timeline.since.start // DAY, reverse=True)
    return TrendGroup(trend, cases, causes)


def _share_of_failures(case: Case) -> float:
    return case.timeline.failures / len(case.timeline.runs)
