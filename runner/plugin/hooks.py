"""The pytest plugin: choose the tests, run through failures, and keep the journal."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from ..model.ids import TestId
from . import OPTION, devices, failures, ranks, sharing
from .config import PluginConfig
from .identity import case_of, raw_id
from .journal import JournalWriter, part, part_of_report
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
    # This early, a broken conftest or a bad flag leaves a journal that never ends.
    path = Path(early_config.known_args_namespace.torchgate_config)
    config = PluginConfig.read(path)
    early_config.pluginmanager.register(Plugin(config, path.parent), "torchgate")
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
        self._parts: list[dict[str, str]] = []
        self._subtests: list[pytest.TestReport] = []
        self._split: set[pytest.Item] = set()
        self._is_on_board = self._idle = self._gave_up = self._saw_failure = False
        self._is_retry = self._file in config.files and config.files[self._file].only is not None
        self._is_retry |= config.scope.selectors is not None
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
        failures.listen_for_abort()

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        # run_test.py passes `-x --reruns=2` after our arguments, so only a plugin can undo them.
        config.option.maxfail = 0
        config.option.reruns = None
        config.option.stepwise = config.option.setuponly = config.option.setupplan = False
        config.option.continue_on_collection_errors = True
        # With a test-times.json in the checkout it cuts long files into pieces. The first gets all.
        self._idle = getattr(config.option, "shard_id", 1) > 1
        config.option.shard_id = config.option.num_shards = 1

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
        if self._filter is None:
            return
        config, items = session.config, session.items
        choice, self._ids = self._filter.choose(items, self._deselected), self._filter.ids
        if _is_single_test(config):
            # The `--subprocess` parent chose this test, with the whole file in view.
            choice = ChosenItems(list(self._ids), list(self._ids), total=choice.total)
        needs_cold = warm.after_collection(self._variant)
        items[:] = [] if self._idle or needs_cold else choice.now
        # A file that runs once for each backend, or in a process for each test, is not shared.
        is_plain = not (self._variant or config.option.collectonly or _is_single_test(config))
        self._is_on_board = bool(items and is_plain and self._config.files[self._file].board)
        decorated = choice.tests if self._config.scope.decorated else []
        removed = list(removals(config))
        # Otherwise the file may have more tests next time, although its source is the same.
        sees_every_test = self._ids and not (
            removed or self._saw_failure or self._variant or _is_single_test(config)
        )
        self._journal.write(
            "collected",
            tests=[self._ids[item] for item in choice.tests],
            operators=[(self._ids[item].op, self._ids[item].dtype) for item in choice.tests],
            inventory=inventory(self._ids.values()) if sees_every_test else None,
            serial=[self._ids[item] for item in choice.serial],
            sites={self._ids[item]: sites_of(item) for item in decorated},
            total=choice.total,
            chosen=len(items),
            on_board=self._is_on_board,
            idle=self._idle,
            parent=config.option.collectonly,
            xml=getattr(config.option, "xmlpath_reruns", None) or config.option.xmlpath or "",
            needs_cold=needs_cold,
            left_out=[self._ids[item] for item in choice.left_out],
            left_out_by=left_out_by(config) if choice.left_out else "",
            removals=removed,
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if not self._is_on_board:
            return None
        turns = sharing.turns(self._config, self._file, session.items, self._ids)
        sharing.run_turns(session, turns, self._split)
        return True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._saw_failure = True
            self._journal.write("error", part=part_of_report(report))

    def pytest_internalerror(self, excrepr: object) -> None:
        self._journal.write(
            "error", part=part("error", "pytest had an internal error", str(excrepr))
        )

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        self._parts, self._subtests = [], []
        self._journal.write("start", test=self._ids[item], split=item in self._split)
        if (yield).excinfo:
            return
        self._parts += failures.unreported(item)
        if not any(report.passed for report in self._subtests):
            self._parts += map(part_of_report, self._subtests)  # nothing but skips
        self._parts += ranks.deaths_at_end_of_class(item)
        device_error = devices.queued_error(self._config.device)
        if device_error and not failures.has_own_failure(self._parts):
            self._parts.append(device_error)
        failed = any(part["kind"] not in ("skipped", "xfail") for part in self._parts)
        self._journal.write(
            "finish",
            raw=raw_id(self._file, item),
            parts=self._parts,
            case=case_of(item) if failed or self._is_retry else "",
            offset=self._journal.log_size() if failed else 0,
        )
        if device_error or (self._parts and ranks.class_gave_up(item)):
            self._gave_up = True
            item.session.shouldstop = "torchgate runs the other tests in a new process"
            self._journal.write("give_up")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, None]:
        with ranks.watching(item, self._parts):
            yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        raised = call.excinfo
        report = (yield).get_result()
        report.torchgate_scope = failures.fixture_scope(call.excinfo.value) if call.excinfo else ""
        if raised and report.failed:
            self._parts += failures.members_of_group(raised.value)
        if raised and call.excinfo is not raised:
            # pytest puts an earlier outcome in its place, such as the skip of another subtest.
            self._parts += failures.parts_of([raised])

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._saw_failure |= report.failed
        if hasattr(report, "context") and not report.failed:
            self._subtests.append(report)
        elif not report.passed:
            self._parts.append(part_of_report(report))

    @pytest.hookimpl(tryfirst=True)  # a status that another hook sets, as for a leak, stands
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # An ordinary failure must not make run_test.py drop the remaining tests or backends.
        is_explained = session.exitstatus == pytest.ExitCode.TESTS_FAILED and self._saw_failure
        if (
            is_explained
            or self._gave_up
            or session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED
        ):
            session.exitstatus = pytest.ExitCode.OK

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self._journal.write("end")


def _is_single_test(config: pytest.Config) -> bool:
    return any("::" in argument for argument in config.args)
