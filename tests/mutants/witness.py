"""A pytest plugin that decides, without the oracle, whether a fault can turn a verdict or an edit.

It runs the unit and engine tests, ignores their assertions, and notes what torchgate *decides* in
each: every exit status, every result's status, and the table and the counts after every command.
The wording of messages is no part of that. `--record` keeps the decisions of the sound code, with
the lines that each test reaches. `--compare` looks for a test in which they now differ.
"""

import json
import re
import time
from pathlib import Path

import coverage
import pytest

from runner.judge import results

TURNS, CRASHES, NOTHING = "turns", "crashes", "nothing"
_CRASH = "torchgate has a bug"
_WORDING = re.compile(r"^ *#.*\n|^ *-? *(reason|added):.*\n|\d{4}-\d\d-\d\dT[\d:]+", re.MULTILINE)
_SECONDS = 10
"""The CPU time for the tests of one fault. The quickest tests come first."""


def pytest_addoption(parser):
    parser.addoption("--record", type=Path, help="where to keep the decisions of the sound code")
    parser.addoption("--compare", type=Path, help="a file with the decisions to compare with")


def pytest_configure(config):
    if config.option.record:
        config.pluginmanager.register(Recorder(config.option.record))
    else:
        config.pluginmanager.register(Comparer(config.option.compare))


class Listener:
    """Notes the decisions of the running test."""

    def __init__(self):
        self.decisions, self._is_in_command = [], False
        self._judge_runs, results.judge_runs = results.judge_runs, self._noting_statuses
        from runner import cli  # Its modules must import the function that was just put in place.

        self._guarded, cli.guarded = cli.guarded, self._noting_outcome
        cli._saved_traceback = self._noting_crash

    def _noting_statuses(self, *arguments, **options):
        judged = list(self._judge_runs(*arguments, **options))
        # Commands also judge to try out an edit, so only a test's own calls count here.
        if not self._is_in_command:
            self.decisions.append(sorted(f"{result.name} {result.status}" for result in judged))
        return iter(judged)

    def _noting_outcome(self, action, stop):
        self._is_in_command = True
        try:
            status = self._guarded(action, stop)
        finally:
            self._is_in_command = False
        texts = {}
        for path in sorted(Path("skiplists").rglob("*.*")):
            if path.is_file():
                texts[str(path)] = _WORDING.sub("", path.read_text(errors="replace"))
        self.decisions.append([int(status), texts])
        return status

    def _noting_crash(self):
        self.decisions.append(_CRASH)
        return "it was planted"


class Recorder(Listener):
    def __init__(self, path):
        super().__init__()
        self._path, self._tests = path, {}
        self._coverage = coverage.Coverage(data_file=None, include="runner/*")

    def pytest_collection_modifyitems(self, items):
        # Hypothesis draws examples from the constants in the source, which a fault may change.
        items[:] = [item for item in items if not hasattr(item.obj, "hypothesis")]
        self._coverage.start()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        self.decisions, started = [], time.process_time()
        self._coverage.switch_context(item.nodeid)
        outcome = yield
        if self.decisions:
            seconds = time.process_time() - started
            self._tests[item.nodeid] = {"seconds": seconds, "decisions": self.decisions}
        return outcome

    def pytest_sessionfinish(self, session):
        self._coverage.stop()
        data, lines = self._coverage.get_data(), {}
        for name in data.measured_files():
            path = Path(name).relative_to(session.config.rootpath).as_posix()
            lines[path] = data.contexts_by_lineno(name)
        self._path.write_text(json.dumps({"tests": self._tests, "lines": lines}))


class Comparer(Listener):
    """Leaves its finding, and the test that shows it, in place of the file that it was given."""

    def __init__(self, path):
        super().__init__()
        self._path, self._sound = path, json.loads(path.read_text())
        self._finding = NOTHING, ""

    def pytest_collection_modifyitems(self, items):
        by_id = {item.nodeid: item for item in items}
        items[:] = [by_id[test] for test in self._sound if test in by_id]
        self._end = time.process_time() + _SECONDS

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        self.decisions = []
        outcome = yield
        # A test that fails on the wording of a message ends early, with fewer decisions.
        for sound, faulty in zip(self._sound[item.nodeid], self.decisions, strict=False):
            if faulty != sound:
                self._finding = CRASHES if faulty == _CRASH else TURNS, item.nodeid
                break
        if self._finding[0] == TURNS or time.process_time() > self._end:
            item.session.shouldstop = "the witness has seen enough"
        return outcome

    def pytest_sessionfinish(self):
        self._path.write_text(json.dumps(self._finding))
