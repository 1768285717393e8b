"""The selector that names one test and no other, among the tests that some runs show."""

import functools
from collections.abc import Sequence

from runner.model.behaviour import Behaviour, behaviour_of
from runner.model.ids import TestId
from runner.model.records import Record
from runner.model.runs import Run
from runner.model.selectors import MODULE, Selector
from runner.table.loader import parse_selector


class Names:
    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs = runs
        self._taken = functools.cache(self._names_in_classes)

    def selector_for(self, test: TestId) -> Selector:
        """Raises ValueError for an id that the table cannot hold."""
        selector = parse_selector(test)
        # `FILE::NAME` would also name a class, or a method in any class.
        if selector.name and not selector.cls:
            stem = selector.name.partition("[")[0]
            if stem in self._taken(test.file) or test.file in self._split_files:
                return selector._replace(cls=MODULE)
        return selector

    def healthy_under(self, selector: Selector) -> list[TestId]:
        """The tests that a selector covers, and that passed wherever they ran."""
        behaviours: dict[TestId, set[Behaviour]] = {}
        for record in self._by_file.get(selector.file, ()):
            if record.ran and selector.depth(*record.id.segments[1:]) is not None:
                behaviours.setdefault(record.id, set()).add(behaviour_of(record.attempts))
        return [test for test, seen in behaviours.items() if seen == {Behaviour.PASSING}]

    def _names_in_classes(self, file: str) -> set[str]:
        ids = (record.id.segments for record in self._by_file.get(file, ()))
        return {text for _, cls, name in ids if cls for text in (cls, name.partition("[")[0])}

    @functools.cached_property
    def _split_files(self) -> set[str]:
        """The files of which a run has only a part, so that a namesake may be in another shard."""
        shares = (pair for run in self._runs for pair in run.info.files.items())
        return {name for name, share in shares if share.parts > 1}

    @functools.cached_property
    def _by_file(self) -> dict[str, list[Record]]:
        records: dict[str, list[Record]] = {}
        for run in self._runs:
            for record in run.records:
                records.setdefault(record.id.file, []).append(record)
        return records
