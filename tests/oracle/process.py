"""One test process. The real plugin chooses its tests, and the world says what each test does."""

import itertools
import json
import signal
import time
from types import SimpleNamespace

from _pytest.mark import KeywordMatcher
from _pytest.mark.expression import Expression

from runner.plugin.parameters import inventory
from runner.plugin.selection import ItemFilter
from runner.plugin.sharing import must_wait, turns
from tests.oracle.deeds import Situation, outcome_of
from tests.oracle.errors import CRASH_AT_EXIT, IMPORT_ERROR, KILLED, LEAK, OUT_OF_MEMORY, spelt_out
from tests.oracle.kernels import note_of_collection, note_of_test
from tests.oracle.truth.runs import Attempt, Outcome
from tests.oracle.world import Deed, Fault, Key

IMPORT_SECONDS = 1
_KINDS = {
    Outcome.FAILED: "failure",
    Outcome.UNEXPECTED_SUCCESS: "failure",
    Outcome.EXPECTED_FAILURE: "xfail",
    Outcome.SKIPPED: "skipped",
}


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
        self._orders = launch.config.files[file.name]
        self._fault = self._simulator.world.fault_of(file, variant)
        self._pid = self._simulator.next_number()
        self._journal = launch.folder / f"{self._pid}-{self._pid}.jsonl"
        self._numbers_that_ran, self._keys_so_far = set(), []
        self._summary = []

    def run(self):
        """Yields the seconds that each step takes, and returns the exit status."""
        while must_wait(self._launch.config, self._file.name):
            yield 1
        yield IMPORT_SECONDS
        if self._fault is Fault.EXITS_AT_IMPORT:
            return 0
        if error := self._error_at_import():
            [message] = self._note_own(Outcome.FAILED, error).messages
            self._launch.print(f"Traceback (most recent call last):\n{message}")
            return 1
        self._diary.collected.add(Key(self._file.name, self._variant))
        self._launch.print("Test results will be stored in test-reports")
        # Like the plugin, this claims one test ahead.
        pairs = itertools.pairwise(itertools.chain(self._collect(), [None]))
        for (item, is_split), following in pairs:
            if status := (yield from self._run_test(item.test, is_split, is_last=not following)):
                return status
        self._launch.print("\n".join(self._summary))
        self._write("end")
        if self._fault is Fault.CRASHES_AT_EXIT:
            self._note_own(Outcome.CRASH, CRASH_AT_EXIT)
            return -signal.SIGSEGV
        return 0

    def _error_at_import(self):
        match self._fault:
            case Fault.FAILS_AT_IMPORT:
                return IMPORT_ERROR
            case Fault.FLAKES_AT_IMPORT if Key(self._file.name) not in self._diary.attempts:
                return None if self._simulator.shard else IMPORT_ERROR
            case Fault.NEEDS_MEMORY if self._launch.is_crowded:
                return OUT_OF_MEMORY
        return None

    def _collect(self):
        """The items to run, each with whether the file's own order has been left by then."""
        name, variant = self._file.name, self._variant
        world_size = "2" if variant else ""
        where = {"file": name, "variant": variant, "world_size": world_size}
        where["warm"] = self._launch.is_warm
        self._write("open", pid=self._pid, offset=self._launch.log_size, **where)
        items = [Item(self._file, test) for test in self._file.tests]
        selection = ItemFilter(self._launch.config, name, variant, items)
        selection.tag()
        kept = items
        if self._launch.keyword:
            expression = Expression.compile(self._launch.keyword)
            kept = [item for item in items if expression.evaluate(KeywordMatcher.from_item(item))]
        choice = selection.choose(kept, [item for item in items if item not in kept])
        ids = [selection.ids[item] for item in choice.tests]
        is_on_board = bool(choice.now and not variant and self._orders.board)
        self._write(
            "collected",
            on_board=is_on_board,
            tests=ids,
            operators=[(test.op, test.dtype) for test in ids],
            inventory=inventory(selection.ids.values()),
            total=choice.total,
            notes=choice.notes,
            chosen=len(choice.now),
            serial=[],
            sites={},
            idle=False,
            parent=False,
            xml="",
        )
        if self._launch.records_kernels:
            note = note_of_collection(self._file, variant, selection.ids, choice.tests)
            self._write("kernels", note=note)
        if is_on_board:
            return turns(self._launch.config, name, choice.now, selection.ids)
        return [(item, False) for item in choice.now]

    def _run_test(self, test, is_split, is_last):
        key = self._file.key_of(test, self._variant)
        self._write("start", test=key.id, split=is_split)
        self._launch.file = self._file.name
        yield from self._simulator.before_a_test()
        situation = Situation(
            attempts_so_far=len(self._diary.attempts.get(key, ())),
            follows_neighbour=test.neighbour in self._numbers_that_ran,
            is_crowded=self._launch.is_crowded,
            is_on_accelerator=self._simulator.world.family.platform != "cpu",
            shares_file=self._launch.shares(self._file),
            is_warm=self._launch.is_warm,
        )
        deed = self._simulator.world.deed_of(test, self._variant)
        attempt = self._attempt(*outcome_of(deed, test.error, situation), op=test.op)
        # An attempt that is interrupted while it takes its time has shown nothing.
        if attempt.outcome is Outcome.TIMEOUT:
            yield from self._launch.hang(lambda: self._diary.note(key, attempt))
        if attempt.outcome is Outcome.CRASH:
            self._diary.note(key, attempt)
            return -signal.SIGKILL if KILLED in attempt.causes else -signal.SIGSEGV
        yield self._file.seconds
        if key.id not in self._orders.lead_in.get(self._variant, ()):
            self._diary.note(key, attempt)
        if attempt.outcome is not Outcome.SKIPPED:
            self._numbers_that_ran.add(test.number)
        self._keys_so_far.append(key)
        if self._launch.records_kernels:
            self._write("kernels", note=note_of_test(key, test))
        self._report(key, attempt, is_last)
        return 0

    def _report(self, key, attempt, is_last):
        kind = _KINDS.get(attempt.outcome)
        parts, offset = [{"kind": kind, "message": message} for message in attempt.messages], 0
        if kind == "failure":
            self._launch.print("FAILED")
            self._summary += attempt.messages
            offset = self._launch.log_size
        # pytest reports an error in the module's teardown with the test that ran last.
        leaker = self._file.tests[-1]
        has_started = self._file.key_of(leaker, self._variant) in self._keys_so_far
        has_leaked = leaker.number in self._numbers_that_ran
        has_leaked |= has_started and leaker.deed is Deed.FAILS_THEN_SKIPS  # It skips too late.
        if is_last and has_leaked and self._fault is Fault.LEAKS:
            self._note_own(Outcome.FAILED, LEAK)
            parts.append({"kind": "error", "message": LEAK, "scope": "module", "when": "teardown"})
        self._write("finish", raw=key.id, parts=parts, offset=offset)

    def _note_own(self, outcome, cause):
        attempt = self._attempt(outcome, (cause,))
        self._diary.note(Key(self._file.name), attempt)
        return attempt

    def _attempt(self, outcome, causes, op=""):
        return Attempt(
            outcome,
            causes,
            messages=tuple(spelt_out(cause, op, self._simulator.next_number()) for cause in causes),
            follows=tuple(self._keys_so_far),
            is_crowded=self._launch.is_crowded,
            shares_file=self._launch.shares(self._file),
            is_warm=self._launch.is_warm,
            workers=self._simulator.workers,
            shard=self._simulator.shard,
        )

    def _write(self, event, **fields):
        with self._journal.open("a") as journal:
            print(json.dumps({"event": event, "time": time.time(), **fields}), file=journal)
