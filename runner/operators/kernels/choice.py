"""`--kernel`: choosing the tests that a change to some kernels can affect.

A test is left out only if the record vouches that it calls none of them.
"""

import functools
from collections.abc import Callable, Collection, Set
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from runner.model.ids import ResultKey
from runner.model.kernels import KernelRecord
from runner.operators.kernels.file_calls import Calls, FileCalls, FileFacts, Setup, SightingKind
from runner.operators.kernels.names import forms_among
from runner.operators.kernels.packing import unpacked_files
from runner.plugin.kernels.sources import checksum, path_of_source


class Doubt(Enum):
    """Why a file runs whole."""

    NOT_RECORDED = "not in the record"
    OTHER_SETUP = "recorded under another set-up"
    CHANGED = "changed since"
    NOT_WHOLE = "failed or unobserved outside the tests"
    SHARED_CALL = "called at import or in a class's set-up"


@dataclass(frozen=True)
class KernelSearch:
    """What `--kernel` is asked, for one suite."""

    kernels: Collection[str]
    files: Collection[str]
    is_wanted: Callable[[ResultKey], bool]
    """Whether the test would run without `--kernel`, as far as its id tells."""
    setup: Setup
    tests_folder: Path
    torch_folder: Path
    is_known_to_fail: Callable[[ResultKey], bool] = lambda key: False
    """Whether a failure in the record is taken to last."""

    def is_vouched_for(self, key: ResultKey, calls: Calls) -> bool:
        """Whether these are all the calls that the test would make. A test that fails before it
        reaches a kernel can be neither fixed nor broken by that kernel."""
        if calls.sighting is SightingKind.UP_TO_A_FAILURE:
            return self.is_known_to_fail(key)
        return calls.sighting is SightingKind.WHOLE


@dataclass
class KernelChoice:
    tests: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """For each file that runs in part: by the digest of a listing, the tests that run."""
    whole_files: dict[str, Doubt] = field(default_factory=dict)
    spared: list[str] = field(default_factory=list)
    """The files that need not be started."""
    callers: int = 0
    unvouched: int = 0
    """How many tests run only because the record lacks some of their calls."""
    left_out: int = 0
    used: list[FileFacts] = field(default_factory=list)
    """The parts of the record on which tests were left out."""
    setup_differences: list[str] = field(default_factory=list)


def choose(record: KernelRecord, search: KernelSearch) -> KernelChoice:
    @functools.cache
    def checksum_now(source: str) -> int:
        return checksum(path_of_source(source, search.tests_folder, search.torch_folder))

    choice = KernelChoice(whole_files=dict.fromkeys(search.files, Doubt.NOT_RECORDED))
    for name, file in unpacked_files(record):
        if name not in choice.whole_files:
            continue
        facts = file.facts
        if differences := list(search.setup.differences_from(facts.setup)):
            choice.whole_files[name] = Doubt.OTHER_SETUP
            choice.setup_differences = differences
        elif any(checksum_now(source) != then for source, then in facts.sources.items()):
            choice.whole_files[name] = Doubt.CHANGED
        elif not facts.is_whole:
            choice.whole_files[name] = Doubt.NOT_WHOLE
        elif forms_among(facts.shared, search.kernels):
            choice.whole_files[name] = Doubt.SHARED_CALL
        else:
            del choice.whole_files[name]
            _choose_tests(name, file, search, choice)
    return choice


def _choose_tests(name: str, file: FileCalls, search: KernelSearch, choice: KernelChoice) -> None:
    forms = forms_among(_called_by_tests(file), search.kernels)
    chosen: dict[str, list[str]] = {variant: [] for variant in file.facts.listings}
    for key, calls in file.tests.items():
        if not search.is_wanted(key):
            continue
        if not forms.isdisjoint(calls.kernels):
            choice.callers += 1
        elif not search.is_vouched_for(key, calls):
            choice.unvouched += 1
        else:
            choice.left_out += 1
            continue
        chosen.setdefault(key.variant, []).append(str(key.id))
    choice.used.append(file.facts)
    if any(chosen.values()):
        listings = file.facts.listings
        choice.tests[name] = {listings[variant]: chosen[variant] for variant in listings}
    else:
        choice.spared.append(name)


def called_kernels(record: KernelRecord) -> set[str]:
    kernels = set[str]()
    for _, file in unpacked_files(record):
        kernels |= file.facts.shared | _called_by_tests(file)
    return kernels


def _called_by_tests(file: FileCalls) -> Set[str]:
    return set[str]().union(*{calls.kernels for calls in file.tests.values()})
