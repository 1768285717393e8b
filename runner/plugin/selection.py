"""Choosing the tests of one process: the table through `-k`, then the scope and the round."""

from __future__ import annotations

from dataclasses import dataclass

import pytest
from _pytest.mark import KeywordMatcher
from _pytest.mark.expression import Expression

from ..model.ids import backend_of, part_of
from ..model.selectors import Expect, Index, Selector
from .config import OTHER_BACKEND, FileConfig, PluginConfig, TableRow
from .identity import stable_ids
from .skip_marks import sites_of


@dataclass(frozen=True)
class ChosenItems:
    tests: list[pytest.Item]
    """Every test that this run owes a result, those that the table skips included."""
    now: list[pytest.Item]
    """Those that this process runs, in order."""
    serial: list[pytest.Item]
    total: int
    """How many tests the file has in all of its parts."""


class ItemFilter:
    """Call `tag` before pytest applies `-k`, and `choose` after it."""

    def __init__(
        self, config: PluginConfig, file: str, variant: str, items: list[pytest.Item]
    ) -> None:
        self._config, self._variant = config, variant
        self._mine = config.files.get(file)
        self._skipped: set[pytest.Item] = set()
        self.ids = stable_ids(file, items)

    def tag(self) -> None:
        """Give each test for which a `skip` wins the keyword that `-k` says `not` to."""
        backend = backend_of(self._variant)
        if backend and backend not in self._config.named_backends:
            backend = OTHER_BACKEND
        index: Index[TableRow] = Index()
        for row in self._config.table:
            if row.backends is None or backend in row.backends:
                index.add(Selector.of(row.selector), Expect(row.expect), row)
        asked = self._asked_for([item for item, id_ in self.ids.items() if index.winners(id_)])
        for item, test_id in self.ids.items():
            winners = index.winners(test_id)
            if winners and winners[0].term:
                item.extra_keyword_matches.add(winners[0].term)
                if item in asked:
                    self._skipped.add(item)

    def choose(self, kept: list[pytest.Item]) -> ChosenItems:
        if self._mine is None:  # `run_test.py --mps` runs its own list of files, whatever we ask
            return ChosenItems([], [], [], 0)
        wanted = {*kept, *self._skipped, *self._hit_by_accident()}
        whole = self._in_scope([item for item in self.ids if item in wanted])
        tests = [item for item in whole if self._in_part(item, self._mine)]
        runnable = [item for item in tests if item not in self._skipped]
        serial = [item for item in runnable if item.get_closest_marker("serial")]
        if self._config.shared:
            waiting = set(serial)
            runnable = [item for item in runnable if item not in waiting]
        return ChosenItems(tests, self._this_round(runnable, self._mine), serial, len(whole))

    def _asked_for(self, items: list[pytest.Item]) -> set[pytest.Item]:
        """Those of `items` that the user's own `-k` selects."""
        if not self._config.scope.keyword:
            return set(items)
        expression = Expression.compile(self._config.scope.keyword)
        return {item for item in items if expression.evaluate(KeywordMatcher.from_item(item))}

    def _hit_by_accident(self) -> set[pytest.Item]:
        """Every term holds `::`, so only a test with that in its own name can contain one."""
        odd = [item for item in self.ids if "::" in item.name and not item.extra_keyword_matches]
        return self._asked_for(odd)

    def _in_scope(self, items: list[pytest.Item]) -> list[pytest.Item]:
        scope = self._config.scope
        if scope.variant not in (None, self._variant):
            return []
        if scope.decorated:
            items = [item for item in items if sites_of(item)]
        if scope.selectors is not None:
            index: Index[str] = Index()
            for selector in scope.selectors:
                index.add(Selector.of(selector), Expect.SKIP, selector)
            items = [item for item in items if index.matches(self.ids[item])]
        return items

    def _in_part(self, item: pytest.Item, mine: FileConfig) -> bool:
        return mine.parts == 1 or part_of(self.ids[item], mine.parts) == mine.part

    def _this_round(self, items: list[pytest.Item], mine: FileConfig) -> list[pytest.Item]:
        if mine.only is None:
            settled = set(mine.settled.get(self._variant, ()))
            return [item for item in items if self.ids[item] not in settled]
        by_id: dict[str, pytest.Item] = {self.ids[item]: item for item in items}
        return [by_id[id_] for id_ in mine.only.get(self._variant, ()) if id_ in by_id]
