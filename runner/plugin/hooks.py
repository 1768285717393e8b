"""The pytest plugin: choose the tests, run through failures, and keep the journal."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
from _pytest import unraisableexception

from ..model.ids import TestId
from . import OPTION, devices, failures, garbage, ranks, sharing
from .config import FileConfig, PluginConfig
from .identity import case_of, raw_id
from .journal import JournalWriter, incident, incident_of_report
from .kernels.observation import OBSERVATION
from .kernels.recorder import Recorder
from .own_tree import OneFile
from .parameters import inventory
from .removals import left_out_by, removals
from .selection import ChosenItems, ItemFilter
from .skip_marks import sites_of
from .string_ids import accept_string_ids
from .warm import entry as warm


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(OPTION, help="the file in which torchgate says what to run")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, parser: pytest.Parser) -> None:
    # The journal is opened this early so that a broken conftest or a bad flag leaves one with no
    # end, which is read as a crash.
    path = Path(early_config.known_args_namespace.torchgate_config)
    config = PluginConfig.read(path)
    plugin = Plugin(config, path.parent)
    if plugin.recorder:
        early_config.pluginmanager.register(plugin.recorder)
    early_config.pluginmanager.register(plugin, "torchgate")
    if config.only_file is not None:
        early_config.pluginmanager.register(OneFile(config.only_file, early_config, parser))


class Plugin:
    def __init__(self, config: PluginConfig, folder: Path) -> None:
        self._config = config
        self._file = Path(sys.argv[0]).as_posix() if config.only_file is None else min(config.files)
        self._variant = os.environ.get("TEST_REPORT_SOURCE_OVERRIDE", "")
        self._ids: dict[pytest.Item, TestId] = {}
        self._filter: ItemFilter | None = None
        self._deselected: list[pytest.Item] = []
        self._incidents: list[dict[str, str]] = []
        """Each failure or skip of the running test, as the journal has them."""
        self._subtests: list[pytest.TestReport] = []
        """The reports of the running test's subtests that did not fail."""
        self._split: set[pytest.Item] = set()
        """In a shared file: the tests that this process runs outside the file's own order."""
        self._is_on_board = False
        self._idle = False
        """Whether this is a later piece of a file that run_test.py has cut up."""
        self._gave_up = False
        """Whether a test has left this process unusable."""
        self._saw_failure = False
        orders = config.files.get(self._file, FileConfig())
        self._joins = orders.joins
        self._is_retry = orders.only is not None or config.scope.selectors is not None
        if self._variant and config.scope.world_size:
            os.environ["WORLD_SIZE"] = config.scope.world_size
        self._journal = JournalWriter(folder, config.log)
        self._journal.write(
            "open",
            pid=os.getpid(),
            file=self._file,
            variant=self._variant,
            world_size=os.environ.get("WORLD_SIZE", ""),
            offset=self._journal.log_size(),
            warm=warm.is_warm(),
        )
        self.recorder: Recorder | None = None
        if OBSERVATION.is_started:
            self.recorder = Recorder(self._journal, self._variant, config.device)
        failures.listen_for_abort()

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        # run_test.py passes `-x --reruns=2` after our arguments, so only a plugin can undo them.
        config.option.maxfail = 0
        config.option.reruns = None
        config.option.stepwise = config.option.setuponly = config.option.setupplan = False
        config.option.continue_on_collection_errors = True
        # With a test-times.json in the checkout, run_test.py cuts a long file into pieces. Here the
        # first piece runs all tests, and the others stay idle.
        self._idle = getattr(config.option, "shard_id", 1) > 1
        config.option.shard_id = config.option.num_shards = 1
        # pytest 8.4 and 9.0 collect garbage five times as they end, which takes a second with torch
        # in memory. Later versions do it once.
        if passes := getattr(unraisableexception, "gc_collect_iterations_key", None):
            config.stash[passes] = 1

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        accept_string_ids(session.config)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, Any, None]:
        item_filter = ItemFilter(self._config, self._file, self._variant, items)
        item_filter.tag()
        if not (yield).excinfo:
            self._filter = item_filter

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self._deselected += items

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Choose the tests, now that conftests and plugins have added, removed and ordered them."""
        garbage.collect_as_usual()
        if self._filter is None:
            return
        config, items = session.config, session.items
        choice, self._ids = self._filter.choose(items, self._deselected), self._filter.ids
        if _is_single_test(config):
            # The `--subprocess` parent chose this test, with the whole file in view.
            choice = ChosenItems(list(self._ids), list(self._ids), total=choice.total)
        needs_cold = warm.after_collection(self._variant)
        # A joiner that cannot share the file must leave all tests to the first process.
        is_spare = self._joins and not self._may_share(config)
        items[:] = [] if self._idle or needs_cold or is_spare else choice.now
        self._is_on_board = bool(items) and self._may_share(config)
        self._write_collection(config, choice, len(items), needs_cold)
        if self.recorder:
            self.recorder.note_collection(self._ids, choice.tests, _is_single_test(config))

    def _may_share(self, config: pytest.Config) -> bool:
        """A file that runs once for each backend, or in a process for each test, is not shared."""
        if self._variant or config.option.collectonly or _is_single_test(config):
            return False
        return bool(self._config.files[self._file].board)

    def _sees_every_test(self, config: pytest.Config) -> bool:
        """False if the file may have more tests in another process, with the same source."""
        is_partial = self._saw_failure or self._variant or _is_single_test(config)
        return bool(self._ids) and not (is_partial or any(removals(config)))

    def _write_collection(
        self, config: pytest.Config, choice: ChosenItems, chosen: int, needs_cold: str
    ) -> None:
        """`chosen` is the number of tests that this process is going to run, or to share."""
        ids = self._ids
        decorated = choice.tests if self._config.scope.decorated else []
        self._journal.write(
            "collected",
            tests=[ids[item] for item in choice.tests],
            operators=[(ids[item].op, ids[item].dtype) for item in choice.tests],
            inventory=inventory(ids.values()) if self._sees_every_test(config) else None,
            serial=[ids[item] for item in choice.serial],
            sites={ids[item]: sites_of(item) for item in decorated},
            total=choice.total,
            chosen=chosen,
            on_board=self._is_on_board,
            idle=self._idle,
            parent=config.option.collectonly,
            xml=getattr(config.option, "xmlpath_reruns", None) or config.option.xmlpath or "",
            needs_cold=needs_cold,
            left_out=[ids[item] for item in choice.left_out],
            left_out_by=left_out_by(config) if choice.left_out else "",
            removals=list(removals(config)),
            notes=choice.notes,
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if not self._is_on_board:
            return None
        while sharing.must_wait(self._config, self._file):
            time.sleep(0.02)
        turns = sharing.turns(self._config, self._file, session.items, self._ids)
        sharing.run_turns(session, turns, self._split)
        return True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._saw_failure = True
            self._journal.write("error", part=incident_of_report(report))

    def pytest_internalerror(self, excrepr: object) -> None:
        self._journal.write(
            "error", part=incident("error", "pytest had an internal error", str(excrepr))
        )

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._incidents, self._subtests = [], []
        self._journal.write("start", test=self._ids[item], split=item in self._split)
        if (yield).excinfo:
            return
        self._incidents += failures.unreported(item)
        if not any(report.passed for report in self._subtests):
            # No subtest passed, so their skips are the test's outcome.
            self._incidents += map(incident_of_report, self._subtests)
        if self._journal.is_in_forked_child:
            # A bare pytest would exit with 1 after a failure, and the test may be waiting for that.
            os._exit(1 if failures.has_failed(self._incidents) else 0)
        self._incidents += ranks.deaths_at_end_of_class(item)
        device_error = devices.queued_error(self._config.device)
        if device_error and not failures.has_own_failure(self._incidents):
            self._incidents.append(device_error)
        failed = failures.has_failed(self._incidents)
        self._journal.write(
            "finish",
            raw=raw_id(self._file, item),
            parts=self._incidents,
            case=case_of(item) if failed or self._is_retry else "",
            offset=self._journal.log_size() if failed else 0,
        )
        self._gave_up |= bool(device_error or (self._incidents and ranks.class_gave_up(item)))
        if self._gave_up:
            item.session.shouldstop = "torchgate runs the other tests in a new process"
            self._journal.write("give_up")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, None]:
        # After a device's error, PyTorch's TestCase calls `stop` on what it takes for unittest's
        # result. pytest passes the item in that role, which has no such method (all versions).
        vars(item)["stop"] = self._ask_for_a_new_process
        with ranks.watching(item, self._incidents):
            yield

    def _ask_for_a_new_process(self) -> None:
        self._gave_up = True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        raised = call.excinfo
        report = (yield).get_result()
        report.torchgate_scope = failures.fixture_scope(call.excinfo.value) if call.excinfo else ""
        if raised and report.failed:
            self._incidents += failures.members_of_group(raised.value)
        if raised and call.excinfo is not raised:
            # pytest has replaced this error with an earlier outcome, such as another subtest's
            # skip.
            self._incidents += failures.incidents_of([raised])

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._saw_failure |= report.failed
        if hasattr(report, "context") and not report.failed:
            self._subtests.append(report)
        elif not report.passed:
            self._incidents.append(incident_of_report(report))

    # Going first keeps a status that another hook sets, as for a leak.
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # An ordinary failure must not make run_test.py drop the remaining tests or backends.
        is_explained = session.exitstatus == pytest.ExitCode.TESTS_FAILED and self._saw_failure
        had_no_tests = session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED
        if is_explained or had_no_tests or self._gave_up:
            session.exitstatus = pytest.ExitCode.OK

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self._journal.write("end")


def _is_single_test(config: pytest.Config) -> bool:
    """Whether a `--subprocess` parent has started this process for one test."""
    return any("::" in argument for argument in config.args)
