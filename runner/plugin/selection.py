"""Choosing the tests of one process.

The table's skips are removed through `-k`. The run's scope then says which tests are owed a result,
and the file's orders say which of those run now.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import pytest
from _pytest.mark import KeywordMatcher
from _pytest.mark.expression import Expression

from ..model.ids import backend_of, part_of
from ..model.selector_index import Index, index_of
from ..model.selectors import Expect, Selector
from .config import OTHER_BACKEND, FileConfig, PluginConfig, TableRow
from .identity import stable_ids
from .kernels.listing import listing_digest
from .skip_marks import sites_of


@dataclass(frozen=True)
class ChosenItems:
    tests: list[pytest.Item] = field(default_factory=list)
    """Every test that this run owes a result, in the order in which pytest would run them.

    That includes the tests that the table skips, and those that pytest leaves out.
    """
    now: list[pytest.Item] = field(default_factory=list)
    """The tests that this process runs, in order."""
    left_out: list[pytest.Item] = field(default_factory=list)
    """The tests that `-m`, `--deselect` or a conftest has removed, and that have no result yet."""
    serial: list[pytest.Item] = field(default_factory=list)
    total: int = 0
    """How many tests the file has in all of its parts."""
    notes: list[str] = field(default_factory=list)


class ItemFilter:
    """Call `tag` before pytest applies `-k`, and `choose` once every hook has had its say."""

    def __init__(
        self, config: PluginConfig, file: str, variant: str, items: list[pytest.Item]
    ) -> None:
        self._config, self._file, self._variant = config, file, variant
        self._orders = config.files.get(file)
        self._table = _table_index(config, variant)
        self._tags: dict[pytest.Item, str] = {}
        self._notes: list[str] = []
        self._selectors = [*(row.selector for row in config.table), *(config.scope.selectors or ())]
        self.ids = stable_ids(file, items, self._selectors)

    def tag(self) -> None:
        """Give each test that the table skips a keyword which torchgate's `-k` excludes."""
        for item in self.ids:
            if term := self._skip_term(item):
                item.extra_keyword_matches.add(term)
                self._tags[item] = term

    def choose(self, kept: list[pytest.Item], deselected: list[pytest.Item]) -> ChosenItems:
        """`kept` are the tests that pytest would run, and `deselected` those that it would not."""
        self._adopt_added([*kept, *deselected])
        # `run_test.py --mps` runs its own list of files, whatever it is asked.
        if self._orders is None:
            return ChosenItems()
        for item, term in self._tags.items():  # The user's own `-k` must not match a term.
            item.extra_keyword_matches.discard(term)

        # Which tests are owed a result? All that the user's `-k`, the scope and the shard leave.
        dropped = self._asked_for(self.ids.keys() - kept)
        wanted = {*kept, *dropped}
        whole = self._in_scope([item for item in self._in_running_order(kept) if item in wanted])
        tests = [item for item in whole if self._in_part(item, self._orders)]

        # Which of them can run? Not those that the table skips, or that pytest has dropped.
        not_skipped = [item for item in tests if not self._skip_term(item)]
        removed = {item for item in dropped if not self._is_hit_by_accident(item)}
        left_out = [item for item in not_skipped if item in removed]
        runnable = [item for item in not_skipped if item not in removed]
        serial = [item for item in runnable if item.get_closest_marker("serial")]
        if self._config.shared:
            waiting = set(serial)
            runnable = [item for item in runnable if item not in waiting]
        return ChosenItems(
            tests=tests,
            now=self._this_round(runnable, self._orders),
            left_out=self._this_round(left_out, self._orders),
            serial=serial,
            total=len(whole),
            notes=self._notes,
        )

    def _skip_term(self, item: pytest.Item) -> str:
        """The `-k` term of the table's skip for this test. Empty if the table does not skip it."""
        winners = self._table.winners(self.ids[item])
        return winners[0].term if winners else ""

    def _adopt_added(self, items: list[pytest.Item]) -> None:
        """Give ids to the tests that a hook has added. A copy takes its original's place."""
        if added := [item for item in items if item not in self.ids]:
            present, copied = set(items), {item.nodeid for item in added}
            staying = [item for item in self.ids if item in present or item.nodeid not in copied]
            everything = list(dict.fromkeys([*staying, *added]))
            self.ids = stable_ids(self._file, everything, self._selectors)

    def _in_running_order(self, kept: list[pytest.Item]) -> list[pytest.Item]:
        """All tests. The kept ones are in pytest's order, and each other one stays where it was."""
        order = dict.fromkeys(kept)
        upcoming = iter(order)
        return [next(upcoming) if item in order else item for item in self.ids]

    def _asked_for(self, items: set[pytest.Item]) -> set[pytest.Item]:
        """Those of `items` that the user's own `-k` selects."""
        if not self._config.scope.keyword:
            return items
        expression = Expression.compile(self._config.scope.keyword)
        return {item for item in items if expression.evaluate(KeywordMatcher.from_item(item))}

    def _is_hit_by_accident(self, item: pytest.Item) -> bool:
        """Whether `-k` removed a test only because the test's own name holds a term of the table.

        Every term holds `::`, which few names do.
        """
        name = item.name.lower()
        terms = (row.term.lower() for row in self._config.table if row.term)
        return "::" in name and any(term in name for term in terms)

    def _in_scope(self, items: list[pytest.Item]) -> list[pytest.Item]:
        scope = self._config.scope
        if scope.variant not in (None, self._variant):
            return []
        if scope.decorated:
            items = [item for item in items if sites_of(item)]
        if only := scope.op_filter:
            items = [item for item in items if only.admits(self.ids[item])]
        if listings := scope.kernel_callers.get(self._file):
            items = self._chosen_for_kernels(items, listings)
        if scope.selectors is not None:
            index = index_of(scope.selectors)
            items = [item for item in items if index.matches(self.ids[item])]
        if scope.selectors and scope.keeps_order:
            places = {test: place for place, test in enumerate(scope.selectors)}
            items = sorted(items, key=lambda item: places.get(self.ids[item], 0))
        return items

    def _chosen_for_kernels(
        self, items: list[pytest.Item], listings: dict[str, list[str]]
    ) -> list[pytest.Item]:
        listing = listing_digest(self.ids, self._variant)
        if listing not in listings:
            self._notes.append(f"{self._file} ran whole: it has other tests than were recorded")
            return items
        chosen = set(listings[listing])
        return [item for item in items if self.ids[item] in chosen]

    def _in_part(self, item: pytest.Item, orders: FileConfig) -> bool:
        return orders.parts == 1 or part_of(self.ids[item], orders.parts) == orders.part

    def _this_round(self, items: list[pytest.Item], orders: FileConfig) -> list[pytest.Item]:
        """Those of `items` that this launch is to run, in the order in which it runs them."""
        if orders.only is None:
            settled = set(orders.settled.get(self._variant, ()))
            return [item for item in items if self.ids[item] not in settled]
        by_id: dict[str, pytest.Item] = {self.ids[item]: item for item in items}
        return [by_id[id_] for id_ in orders.only.get(self._variant, ()) if id_ in by_id]


def _table_index(config: PluginConfig, variant: str) -> Index[TableRow]:
    """The rows of the table that apply under this variant's backend."""
    backend = backend_of(variant)
    if backend and backend not in config.named_backends:
        backend = OTHER_BACKEND
    index: Index[TableRow] = Index()
    for row in config.table:
        if row.backends is None or backend in row.backends:
            index.add(Selector.of(row.selector), Expect(row.expect), row)
    return index
