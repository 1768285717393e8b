"""The pytest plugin that writes each test's kernels to the journal, as `KernelNote` records."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from ...model.ids import TestId
from ..journal import JournalWriter
from . import OBSERVED_TORCH
from .call_table import LOST_CALL, CallTable
from .children import Children
from .listing import listing_digest
from .observation import OBSERVATION
from .sources import Sources

_TORCH = os.environ.get(OBSERVED_TORCH, "")


@dataclass
class _Stretch:
    """What has been seen of a test, or outside the tests, and is not in the journal yet."""

    kernels: set[str] = field(default_factory=set)
    is_observed: bool = True


class Recorder:
    """A call counts as shared if several tests may depend on it: at import, in a fixture that is
    wider than one test, such as `setUpClass`, and in any fixture's teardown."""

    def __init__(self, journal: JournalWriter, variant: str, device: str) -> None:
        self._journal, self._variant, self._device = journal, variant, device
        self._table = CallTable(OBSERVATION.call_table)
        self._children = Children(OBSERVATION.children_list)
        self._sources = Sources(OBSERVATION.tests_folder, Path(_TORCH))
        self._ids: Mapping[pytest.Item, TestId] = {}
        self._numbers: dict[str, int] = {}
        """The journal gives each name once, and a number for it from then on."""
        self._own, self._shared = _Stretch(), _Stretch()

    def note_collection(
        self, ids: Mapping[pytest.Item, TestId], owed: Sequence[pytest.Item], is_lone_test: bool
    ) -> None:
        """`owed` are the tests that the journal lists anyway. A process that was started for a
        lone test cannot list its file."""
        self._ids = ids
        others = [ids[item] for item in ids.keys() - owed]
        # Libraries start all sorts of programs at import, to look at the machine.
        self._children.forget_the_ended()
        self._look(self._shared)
        self._write(
            self._shared,
            listing="" if is_lone_test else listing_digest(ids, self._variant),
            other_tests=[(test, test.op, test.dtype) for test in sorted(others)],
            sources=self._sources.of_test_files({item.path for item in ids}),
        )

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        yield
        if self._shared.kernels or not self._shared.is_observed:
            self._write(self._shared)
        self._write(self._own, test=self._ids[item])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function":
            yield
        else:
            yield from self._as_shared()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None, Any, None]:
        yield from self._as_shared()

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self._look(self._shared)
        self._write(self._shared, registered=" ".join(_registered_kernels(self._device)))

    def _as_shared(self) -> Generator[None, Any, None]:
        self._look(self._own)
        yield
        self._look(self._shared)

    def _look(self, stretch: _Stretch) -> None:
        """Add all that has happened since the last look."""
        if self._journal.is_in_forked_child:  # It would take the ticks away from its parent.
            return
        stretch.is_observed &= self._children.were_all_observed()
        stretch.kernels |= self._table.take()
        stretch.is_observed &= LOST_CALL not in stretch.kernels and OBSERVATION.is_observing()

    def _write(self, stretch: _Stretch, **fields: Any) -> None:
        kernels = stretch.kernels - {LOST_CALL}
        new_names = {}
        for name in kernels - self._numbers.keys():
            new_names[name] = self._numbers[name] = len(self._numbers)
        fields["sources"] = {**fields.get("sources", {}), **self._sources.newly_imported()}
        fields.update(
            variant=self._variant,
            kernels=[self._numbers[name] for name in kernels],
            names=new_names,
            is_unobserved=not stretch.is_observed,
        )
        self._journal.write("kernels", note={key: value for key, value in fields.items() if value})
        stretch.kernels, stretch.is_observed = set(), True


def _registered_kernels(device: str) -> list[str]:
    """The operators for which the device has a kernel of its own, without their overloads."""
    if (native := sys.modules.get("torch._C")) is None:
        return []
    key = native._dispatch_key_for_device(device)
    overloads = native._dispatch_get_registrations_for_dispatch_key(key)
    return sorted({overload.partition(".")[0] for overload in overloads})
