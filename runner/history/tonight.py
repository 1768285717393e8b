"""The timelines of tonight's results: what the history says of each, and then tonight."""

import functools
from collections.abc import Sequence

from runner.history.file_marks import FileMarks
from runner.history.marks import mark_of
from runner.history.reader import History
from runner.history.timeline import Timeline
from runner.model.ids import ResultKey
from runner.model.nights import Night
from runner.model.records import Attempt
from runner.model.runs import Run


class TimelinesUpTo:
    """For one run. Ask in the order of the tests' ids, since the history is read file by file."""

    def __init__(self, run: Run, history: History) -> None:
        self._history = history
        self._earlier = _nights_before(run, history)
        self._nights = [*self._earlier, Night([run])]
        self._file_marks = functools.lru_cache(maxsize=1)(self._read)

    def of(self, key: ResultKey, attempts: Sequence[Attempt]) -> Timeline:
        file = key.id.file
        earlier_marks = self._file_marks(file).marks_at(self._history.slots(file).get(key))
        return Timeline(key, self._nights, earlier_marks + mark_of(attempts))

    def _read(self, file: str) -> FileMarks:
        return FileMarks(self._history, file, self._earlier)


def _nights_before(run: Run, history: History) -> list[Night]:
    info, nights = run.info, []
    for series in history.series:
        if (series.suite, series.family) == (info.suite, info.family_name):
            for night in series.nights:
                is_earlier = not info.start or night.start < info.start
                if is_earlier and not night.is_same_night_as(info):
                    nights.append(night)
    return nights
