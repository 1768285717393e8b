"""Tests that have failed, gathered by the cause of their latest failure."""

from collections.abc import Iterable
from dataclasses import dataclass

from runner.history.series import Series
from runner.history.timeline import Timeline
from runner.judge.causes import cause_label, same_cause


@dataclass(frozen=True)
class Case:
    """A test that has failed in one series."""

    series: Series
    timeline: Timeline
    error: str
    """The first line of its latest failure."""


@dataclass(frozen=True)
class SharedCause:
    label: str
    cases: list[Case]


def by_cause(cases: Iterable[Case]) -> list[SharedCause]:
    """Causes and their cases keep the order that was given."""
    groups: dict[str, list[Case]] = {}
    for case in cases:
        groups.setdefault(same_cause(case.error, case.timeline.key.id.op), []).append(case)
    causes = []
    for group in groups.values():
        label = cause_label((case.error, case.timeline.key.id.op) for case in group)
        causes.append(SharedCause(label, group))
    return causes


def count_tests(cases: Iterable[Case]) -> int:
    """A test counts once, on however many families it has failed."""
    return len({case.timeline.key for case in cases})
