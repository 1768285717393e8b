"""The one answer to what a test does on a family of machines, over several nights."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from runner.history.marks import (
    BAD,
    GOOD,
    NO_RESULT,
    NOT_OWED,
    RAN,
    RECOVERED,
    count_marks,
    last_position,
    mark_of,
)
from runner.model.behaviour import Behaviour
from runner.model.build_names import Between, between
from runner.model.ids import ResultKey
from runner.model.nights import Night
from runner.model.records import Attempt
from runner.support.text import iso_time

OF_LATE = 10
"""How many of a test's latest runs decide whether it is flaky."""
RECENT = 30
"""How many of a test's latest runs are counted in "failed 3 of the last 30"."""

_WITH_A_FAILURE = BAD + RECOVERED
_WITH_A_PASS = GOOD + RECOVERED
_SPELL_OF_FAILURE = re.compile(f"[{BAD}]+")
_WITHOUT_A_RUN = re.compile(f"[^{RAN}]+")


@dataclass(frozen=True)
class Timeline:
    """One test under one variant, in one suite, on one family of machines."""

    key: ResultKey
    nights: Sequence[Night]
    """At least one, the oldest first."""
    marks: str
    """One for each night."""
    inherited: int = 0
    """How many of the first nights are from before an upgrade to this family's release of torch.

    They date a break or a fix. They are no evidence of what the test does on this release.
    """

    @classmethod
    def of(cls, key: ResultKey, results: Iterable[tuple[Night, Sequence[Attempt]]]) -> "Timeline":
        """From the test's attempts on each night, in any order. A night may have no attempts."""
        nights, marks = [], []
        for night, attempts in sorted(results, key=lambda result: result[0].start):
            mark = mark_of(attempts)
            if needs_whole_file(key, mark) and not has_whole_file(night, key.id.file):
                mark = NOT_OWED
            nights.append(night)
            marks.append(mark)
        return cls(key, nights, "".join(marks))

    def state(self) -> Behaviour:
        """Flaky is a failure, a pass and a failure again of late, or both within one run.

        So a test that broke, or that broke and was fixed, is not flaky.
        """
        owed = self.marks[self.inherited :].rstrip(NOT_OWED)
        if not owed or owed[-1] not in RAN:
            return Behaviour.NOT_RUN
        if _comes_and_goes(self.runs):
            return Behaviour.FLAKY
        return Behaviour.FAILING if owed[-1] in BAD else Behaviour.PASSING

    @property
    def runs(self) -> str:
        """The marks of the nights on which the test ran on this release."""
        return _WITHOUT_A_RUN.sub("", self.marks[self.inherited :])

    @property
    def passes(self) -> int:
        """The nights on which the test only passed."""
        return count_marks(self.runs, GOOD)

    @property
    def failures(self) -> int:
        """The nights on which it failed at least once."""
        return count_marks(self.runs, _WITH_A_FAILURE)

    @property
    def passes_in_a_row(self) -> int:
        """The passes since the last failure."""
        return len(self.runs) - len(self.runs.rstrip(GOOD))

    @property
    def since(self) -> Night:
        """The night on which today's state began. A night with no result does not end a state."""
        return self.nights[self._start_of_state()]

    @property
    def last_passed(self) -> Night | None:
        return self._last_night_with(_WITH_A_PASS, len(self.marks))

    @property
    def last_failed(self) -> Night | None:
        return self._last_night_with(_WITH_A_FAILURE, len(self.marks))

    @property
    def last_good(self) -> Night | None:
        """The last clean pass before the trouble began. For a passing test, its latest pass."""
        is_passing = self.state() is Behaviour.PASSING
        end = len(self.marks) if is_passing else self._start_of_state()
        return self._last_night_with(GOOD, end)

    @property
    def between(self) -> Between | None:
        """The builds between which the test broke or was fixed, if they differ.

        A flake stops by chance, so no build gets the credit.
        """
        if self.state() is Behaviour.PASSING and _comes_and_goes(self._all_runs.rstrip(GOOD)):
            return None
        night_before = {Behaviour.FAILING: self.last_good, Behaviour.PASSING: self.last_failed}
        before = night_before.get(self.state())
        return between(before.build, self.since.build) if before else None

    def __str__(self) -> str:
        recent = self._all_runs[-RECENT:]
        how_often = f"failed {count_marks(recent, _WITH_A_FAILURE)} of the last {len(recent)}"
        text = f"{self.state().value} since {iso_time(self.since.start)[:10]}, {how_often}"
        if builds := self.between:
            verb = "broke" if self.state() is Behaviour.FAILING else "fixed"
            return f"{text}, {verb} {builds}"
        return text

    def as_json(self) -> dict[str, object]:
        latest, last_good, last_passed = self.nights[-1].info, self.last_good, self.last_passed
        return {
            "id": self.key.id,
            "suite": latest.suite,
            "variant": self.key.variant,
            "family": latest.family_name,
            "state": self.state().value,
            "runs": len(self.runs),
            "failures": self.failures,
            "since": iso_time(self.since.start),
            "since_build": str(self.since.build) or None,
            "last_good_build": (last_good and str(last_good.build)) or None,
            "between": self.between,
            "last_passed": iso_time(last_passed.start) if last_passed else None,
        }

    @property
    def _all_runs(self) -> str:
        """Like `runs`, but reaching back over an upgrade, as the dates do."""
        return _WITHOUT_A_RUN.sub("", self.marks)

    def _start_of_state(self) -> int:
        """The position of the first night after the last one that contradicts today's state.

        For a flaky test it is that of the first failure among the runs that make it flaky.
        """
        marks, state = self.marks, self.state()
        if state is Behaviour.FLAKY:
            ran = [night for night in range(self.inherited, len(marks)) if marks[night] in RAN]
            return next(night for night in ran[-OF_LATE:] if marks[night] in _WITH_A_FAILURE)
        ended_by = {
            Behaviour.PASSING: _WITH_A_FAILURE,
            Behaviour.FAILING: _WITH_A_PASS,
            Behaviour.NOT_RUN: RAN,
        }
        earliest = last_position(marks, ended_by[state]) + 1
        for night in range(earliest, len(marks)):
            if marks[night] in RAN or (state is Behaviour.NOT_RUN and marks[night] != NOT_OWED):
                return night
        return len(marks) - 1

    def _last_night_with(self, wanted: str, end: int) -> Night | None:
        position = last_position(self.marks[:end], wanted)
        return self.nights[position] if position >= 0 else None


def _comes_and_goes(runs: str) -> bool:
    """Whether the latest runs have two separate spells of failure, or a recovery within one run."""
    latest = runs[-OF_LATE:]
    return RECOVERED in latest or len(_SPELL_OF_FAILURE.findall(latest)) > 1


def has_whole_file(night: Night, file: str) -> bool:
    """Whether the night owed all of a file's tests, and was not cut short before it had them."""
    return night.coverage.owes_file(file) and night.coverage.has_finished(file)


def needs_whole_file(key: ResultKey, mark: str) -> bool:
    """Whether a mark says nothing on a night that had only a part of the test's file.

    The test may have been left out. And a file may end cleanly only because some tests were.
    """
    return mark == NO_RESULT or (key.id.is_file and mark in GOOD)
