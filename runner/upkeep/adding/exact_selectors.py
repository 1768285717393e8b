"""The selector that names one test and no other, among the tests that some runs show."""

import functools
from collections.abc import Sequence

from runner.model.behaviour import Behaviour, behaviour_of
from runner.model.ids import TestId
from runner.model.records import Record
from runner.model.runs import Run, records_of
from runner.model.selectors import MODULE, Selector
from runner.table.loader import parse_selector


class ExactSelectors:
    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs = runs
        self._class_and_method_names = functools.cache(self._find_class_and_method_names)

    def selector_for(self, test: TestId) -> Selector:
        """Raises ValueError for an id that the table cannot hold."""
        selector = parse_selector(test)
        # `FILE::NAME` would also name a class, or a method in any class.
        if selector.name and not selector.cls:
            stem = selector.name.partition("[")[0]
            has_namesake = stem in self._class_and_method_names(test.file)
            if has_namesake or test.file in self._split_files:
                return selector._replace(cls=MODULE)
        return selector

    def healthy_under(self, selector: Selector) -> list[TestId]:
        """The tests that a selector covers, and that passed wherever they ran."""
        behaviours: dict[TestId, set[Behaviour]] = {}
        for record in self._by_file.get(selector.file, ()):
            if record.ran and selector.depth(record.id.cls, record.id.name) is not None:
                behaviours.setdefault(record.id, set()).add(behaviour_of(record.attempts))
        return [test for test, seen in behaviours.items() if seen == {Behaviour.PASSING}]

    def _find_class_and_method_names(self, file: str) -> set[str]:
        names = set()
        for record in self._by_file.get(file, ()):
            _, cls, name = record.id.segments
            if cls:
                names.add(cls)
                names.add(name.partition("[")[0])
        return names

    @functools.cached_property
    def _split_files(self) -> set[str]:
        """The files of which a run has only a part, so that a namesake may be in another shard."""
        files: set[str] = set()
        for run in self._runs:
            files.update(file for file, share in run.info.files.items() if share.parts > 1)
        return files

    @functools.cached_property
    def _by_file(self) -> dict[str, list[Record]]:
        records: dict[str, list[Record]] = {}
        for record in records_of(self._runs):
            records.setdefault(record.id.file, []).append(record)
        return records
