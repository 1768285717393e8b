"""One test process. The real plugin chooses its tests, and the world says what each test does."""

import itertools
import json
import time
from types import SimpleNamespace

from _pytest.mark import KeywordMatcher
from _pytest.mark.expression import Expression

from runner.plugin.parameters import inventory
from runner.plugin.selection import ItemFilter
from runner.plugin.sharing import turns
from tests.oracle.world import IMPORT_ERROR, LEAK, OUT_OF_MEMORY, Deed, Fault

SEGFAULT = -11
IMPORT_SECONDS, TEST_SECONDS = 5, 60


class OpInfo(SimpleNamespace):
    """The plugin knows an operator and a dtype by the names of their classes."""


class dtype(str):
    pass


class Item:
    """As much of a pytest item as the plugin looks at."""

    def __init__(self, file, test):
        self.test, self.name = test, test.name
        self.nodeid = f"test/{file.name}::{test.cls}::{test.name}"
        self.extra_keyword_matches = set()
        parameters = {"op": OpInfo(name=test.op), "dtype": dtype(f"torch.{test.dtype}")}
        self.callspec = SimpleNamespace(params=parameters if test.op else {})
        self._names = [*file.name.split("/"), test.cls, test.name]

    def listchain(self):
        return [SimpleNamespace(name=name) for name in self._names]

    def listextrakeywords(self):
        return self.extra_keyword_matches

    def iter_markers(self):
        return []

    def get_closest_marker(self, name):
        return None


class TestProcess:
    __test__ = False

    def __init__(self, launch, file, variant):
        self._launch, self._file, self._variant = launch, file, variant
        self._simulator, self._diary = launch.simulator, launch.simulator.diary
        self._pid = self._simulator.new_pid()
        self._journal = launch.folder / f"{self._pid}-{self._pid}.jsonl"
        self._numbers_that_ran = set()

    def run(self):
        """Yields the seconds that each step takes, and returns the exit status."""
        fault = self._file.fault_under(self._variant)
        yield IMPORT_SECONDS
        if fault is Fault.EXITS_AT_IMPORT:
            return 0
        if fault is Fault.FAILS_AT_IMPORT:
            self._diary.faulty_files.add(self._file.name)
            self._launch.print(f"Traceback (most recent call last):\n{IMPORT_ERROR}")
            return 1
        self._launch.print("Test results will be stored in test-reports")
        # Like the plugin, this claims one test ahead.
        pairs = itertools.pairwise(itertools.chain(self._collect(), [None]))
        for (item, is_split), following in pairs:
            if status := (yield from self._run_test(item.test, is_split, is_last=not following)):
                return status
        self._write("end")
        if fault is Fault.CRASHES_AT_EXIT:
            self._diary.faulty_files.add(self._file.name)
            return SEGFAULT
        return 0

    def _collect(self):
        """The items to run, each with whether the file's own order has been left by then."""
        name, variant = self._file.name, self._variant
        world_size = "2" if variant else ""
        where = {"file": name, "variant": variant, "world_size": world_size}
        self._write("open", pid=self._pid, offset=self._launch.log_size, **where)
        items = [Item(self._file, test) for test in self._file.tests]
        selection = ItemFilter(self._launch.config, name, variant, items)
        selection.tag()
        expression = Expression.compile(self._launch.keyword or "test")
        kept = [item for item in items if expression.evaluate(KeywordMatcher.from_item(item))]
        choice = selection.choose(kept, [item for item in items if item not in kept])
        ids = [selection.ids[item] for item in choice.tests]
        is_on_board = bool(choice.now and not variant and self._launch.config.files[name].board)
        self._write(
            "collected",
            on_board=is_on_board,
            tests=ids,
            operators=[(test.op, test.dtype) for test in ids],
            inventory=inventory(selection.ids.values()),
            total=choice.total,
            chosen=len(choice.now),
            serial=[],
            sites={},
            idle=False,
            parent=False,
            xml="",
        )
        if is_on_board:
            return turns(self._launch.config, name, choice.now, selection.ids)
        return [(item, False) for item in choice.now]

    def _run_test(self, test, is_split, is_last):
        key = self._file.key_of(test, self._variant)
        self._write("start", test=key.id, split=is_split)
        yield from self._simulator.before_a_test()
        deed = self._deed_of(test, key)
        if deed not in (Deed.HANGS, Deed.CRASHES):
            yield TEST_SECONDS  # An attempt that is interrupted here has shown nothing.
        if deed is not Deed.NEEDS_ROOM:  # such an attempt must leave no trace in the results
            self._diary.deeds.setdefault(key, []).append(deed)
        self._numbers_that_ran.add(test.number)
        if deed is Deed.HANGS:
            yield from self._launch.hang()
        if deed is Deed.CRASHES:
            self._launch.print("Fatal Python error: Segmentation fault")
            return SEGFAULT
        parts, offset = [], 0
        if deed is Deed.SKIPS:
            parts = [{"kind": "skipped", "message": "not supported"}]
        elif deed is not Deed.PASSES:
            error = test.error if deed is Deed.FAILS else OUT_OF_MEMORY
            self._launch.print(error)
            parts, offset = [{"kind": "failure", "message": error}], self._launch.log_size
        parts += self._tear_down_module() if is_last else []
        self._write("finish", raw=key.id, parts=parts, offset=offset)
        return 0

    def _tear_down_module(self):
        """pytest reports an error here with the test that ran last, whichever caused it."""
        leaks = self._file.fault_under(self._variant) is Fault.LEAKS
        if not leaks or self._file.tests[-1].number not in self._numbers_that_ran:
            return []
        self._diary.faulty_files.add(self._file.name)
        return [{"kind": "error", "message": LEAK, "scope": "module", "when": "teardown"}]

    def _deed_of(self, test, key):
        """What the test does this time."""
        follows_neighbour = test.neighbour in self._numbers_that_ran
        match test.deed_under(self._variant):
            case Deed.FLAKES:
                return Deed.PASSES if key in self._diary.deeds else Deed.FAILS
            case Deed.FAILS_AFTER_NEIGHBOUR:
                return Deed.FAILS if follows_neighbour else Deed.PASSES
            case Deed.CRASHES_AFTER_NEIGHBOUR:
                return Deed.CRASHES if follows_neighbour else Deed.PASSES
            case Deed.NEEDS_ROOM if len(self._simulator.launches) == 1:
                return Deed.PASSES
            case steady:
                return steady

    def _write(self, event, **fields):
        with self._journal.open("a") as journal:
            print(json.dumps({"event": event, "time": time.time(), **fields}), file=journal)
