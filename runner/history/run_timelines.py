"""The timeline of each result of a run: the history's earlier nights, and then the run itself."""

from collections.abc import Sequence

from runner.history.file_marks import FileMarks
from runner.history.marks import mark_of
from runner.history.reader import History
from runner.history.series import nights_before_upgrade
from runner.history.timeline import Timeline
from runner.model.ids import ResultKey
from runner.model.nights import Night
from runner.model.records import Attempt
from runner.model.runs import Run, RunInfo


class TimelinesUpTo:
    """For one run. Ask in the order of the tests' ids, since the history is read file by file."""

    def __init__(self, run: Run, history: History) -> None:
        self._history = history
        own_nights = [*_nights_before(run.info, history), Night([run])]
        inherited = nights_before_upgrade(own_nights[0].info, history.series)
        self._nights = [*inherited, *own_nights]
        self._inherited = len(inherited)
        self._marks: FileMarks | None = None

    def of(self, key: ResultKey, attempts: Sequence[Attempt]) -> Timeline:
        file = key.id.file
        if self._marks is None or self._marks.file != file:
            self._marks = FileMarks(self._history, file, self._nights[:-1])
        earlier = self._marks.marks_at(self._history.slots(file).get(key))
        return Timeline(key, self._nights, earlier + mark_of(attempts), self._inherited)


def _nights_before(info: RunInfo, history: History) -> list[Night]:
    nights: list[Night] = []
    for series in history.series:
        if (series.suite, series.family) == (info.suite, info.family_name):
            nights += (night for night in series.nights if night.is_before(info))
    return nights
