"""What the history has on one test."""

from dataclasses import dataclass

from runner.history.file_marks import FileMarks
from runner.history.marks import NO_RESULT, NOT_OWED
from runner.history.reader import History
from runner.history.series import Series
from runner.history.timeline import Timeline
from runner.model.id_search import find_test
from runner.model.ids import TestId, file_name
from runner.model.nights import Night
from runner.model.records import Attempt, Outcome
from runner.support.files import shown


@dataclass(frozen=True)
class PastOfTest:
    """One variant of the test, in one series."""

    series: Series
    timeline: Timeline
    last_error: str
    set_aside: list[tuple[Night, Attempt]]
    """The attempts that other workers spoilt. They change no state."""


def find_in_history(history: History, part: str) -> TestId:
    """The test that a user means by a part of its id. SQL narrows the candidates first."""
    text = TestId(part.strip())
    after_the_file = text.removeprefix(text.file)  # The file may be spelt in several ways.
    likely = list(history.ids_with(after_the_file or text))
    likely = likely or list(history.ids_with(file_name(text)))
    return find_test(part, likely or history.ids_with(""), shown(history.path))


def past_of(history: History, test: TestId) -> list[PastOfTest]:
    """The test's past under each variant, in each series that has its file or a result of it."""
    slots = {key: slot for key, slot in history.slots(test.file).items() if key.id == test}
    pasts = []
    for series in history.series:
        marks = FileMarks.of(history, test.file, series)
        for slot in slots.values():
            timeline = marks.timeline_at(slot)
            is_only_variant = len(slots) == 1 and marks.width > 0
            if is_only_variant or timeline.marks.strip(NO_RESULT + NOT_OWED):
                set_aside = _set_aside_at(slot, marks, series)
                pasts.append(PastOfTest(series, timeline, marks.last_error_at(slot), set_aside))
    return pasts


def _set_aside_at(slot: int, marks: FileMarks, series: Series) -> list[tuple[Night, Attempt]]:
    set_aside = []
    for night in series.nights:
        for attempt in marks.attempts_on(night).get(slot, ()):
            if attempt.outcome is Outcome.SET_ASIDE:
                set_aside.append((night, attempt))
    return set_aside
