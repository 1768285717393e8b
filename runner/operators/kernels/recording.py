"""Making a record from the notes of a run's test processes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from runner.model.ids import ResultKey, collected_id
from runner.model.kernels import KernelNote, KernelRecord
from runner.model.records import CLEAN_FAILURES, Attempt, Outcome, Record
from runner.model.runs import RunInfo
from runner.operators.kernels.file_calls import Calls, FileCalls, FileFacts, Setup, SightingKind
from runner.operators.kernels.packing import pack

_AS_THE_SOURCE_SAYS = {Outcome.PASSED, Outcome.SKIPPED, Outcome.EXPECTED_FAILURE}
_CLEAN_ENDS = {*_AS_THE_SOURCE_SAYS, *CLEAN_FAILURES, Outcome.UNEXPECTED_SUCCESS}
# The dispatcher looks for a kernel before it tells any observer. So where a backend has none, only
# the error says what was called.
_ABSENT_KERNEL = re.compile(r"(?:Could not run|[Oo]perator) '(\w+::\w+)")


def make_record(
    info: RunInfo, results: Iterable[Record], notes: Mapping[str, Sequence[KernelNote]]
) -> KernelRecord:
    """`notes` are by file, with those of one process after those of another."""
    results_by_file: dict[str, list[Record]] = {file: [] for file in notes}
    for result in results if notes else ():
        if result.id.file in results_by_file:
            results_by_file[result.id.file].append(result)
    files, registered = {}, set[str]()
    for name, file_notes in notes.items():
        seen = _Observations()
        for note in file_notes:
            seen.take_in(note)
        registered |= seen.registered
        if seen.listings:
            files[name] = pack(_file_calls(info, results_by_file[name], seen))
    return KernelRecord(files, " ".join(sorted(registered)))


@dataclass
class _Observations:
    """The sum of the notes on one file. A test has several if it ran twice, or in each MPI rank."""

    names: dict[int, str] = field(default_factory=dict)
    """By their numbers. A process names a kernel before it uses the number, so it overwrites."""
    kernels: dict[ResultKey | None, set[str]] = field(default_factory=dict)
    """By test. None stands for all that happened outside the tests."""
    unobserved: set[ResultKey | None] = field(default_factory=set)
    sources: dict[str, int] = field(default_factory=dict)
    listings: dict[str, str] = field(default_factory=dict)
    other_tests: list[ResultKey] = field(default_factory=list)
    registered: set[str] = field(default_factory=set)
    is_steady: bool = True
    """Whether all processes had the same sources and the same tests."""

    def take_in(self, note: KernelNote) -> None:
        for name, number in note.names.items():
            self.names[number] = name
        key = ResultKey(note.test, note.variant) if note.test else None
        named = [self.names[number] for number in note.kernels if number in self.names]
        self.kernels.setdefault(key, set()).update(named)
        if note.is_unobserved or len(named) < len(note.kernels):  # A journal may have a torn line.
            self.unobserved.add(key)
        for name, checksum in note.sources.items():
            self.is_steady &= self.sources.setdefault(name, checksum) == checksum
        if note.listing:
            self.is_steady &= self.listings.setdefault(note.variant, note.listing) == note.listing
        for test, op, dtype in note.other_tests:
            self.other_tests.append(ResultKey(collected_id(test, op, dtype), note.variant))
        self.registered.update(note.registered.split())


def _file_calls(info: RunInfo, results: Sequence[Record], seen: _Observations) -> FileCalls:
    time = int(info.start)
    tests = dict.fromkeys(seen.other_tests, Calls(frozenset(), SightingKind.NOT_RUN, time))
    has_ended_cleanly = False
    for result in results:
        if result.id.is_file:
            has_ended_cleanly = result.is_uneventful
        else:
            kernels = seen.kernels.get(result.key, set()) | _absent_kernels(result.attempts)
            tests[result.key] = Calls(frozenset(kernels), _sighting(result, seen), time)
    facts = FileFacts(
        time,
        info.label or info.build,
        Setup.of(info),
        seen.sources,
        seen.listings,
        shared=frozenset(seen.kernels[None]),
        is_whole=has_ended_cleanly and seen.is_steady and None not in seen.unobserved,
    )
    return FileCalls(facts, tests)


def _absent_kernels(attempts: Sequence[Attempt]) -> set[str]:
    kernels = set()
    for attempt in attempts:
        kernels.update(_ABSENT_KERNEL.findall(attempt.message))
    return kernels


def _sighting(result: Record, seen: _Observations) -> SightingKind:
    outcomes = {attempt.outcome for attempt in result.attempts}
    if not outcomes:
        return SightingKind.NOT_RUN
    if outcomes == {Outcome.EXCLUDED}:  # The suite's `-m` leaves it out, so it calls nothing.
        return SightingKind.WHOLE
    is_observed = result.key in seen.kernels and result.key not in seen.unobserved
    if not (is_observed and outcomes <= _CLEAN_ENDS):
        return SightingKind.PARTIAL
    return SightingKind.WHOLE if outcomes <= _AS_THE_SOURCE_SAYS else SightingKind.UP_TO_A_FAILURE
