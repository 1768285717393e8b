"""Merging records: for each test, the latest run that ran it counts.

That one rule joins shards, lets a narrowed run bring a part of a record up to date, and passes a
record on through runs that recorded nothing.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from runner.model.kernels import KernelRecord
from runner.operators.kernels.file_calls import Calls, FileCalls, FileFacts, SightingKind
from runner.operators.kernels.packing import pack, unpack


def merged(records: Iterable[KernelRecord]) -> KernelRecord:
    """Give the newest record first, since the first list of registered kernels is kept."""
    versions: dict[str, list[bytes]] = {}
    registered = ""
    for record in records:
        registered = registered or record.registered
        for name, data in record.files.items():
            if data not in versions.setdefault(name, []):
                versions[name].append(data)
    files = {name: _merged_file(name, versions[name]) for name in sorted(versions)}
    return KernelRecord(files, registered)


def _merged_file(name: str, versions: list[bytes]) -> bytes:
    if len(versions) == 1:
        return versions[0]
    files = [file for data in versions if (file := unpack(name, data))]
    if not files:
        return versions[0]
    latest, *others = sorted(files, key=lambda file: file.facts.time, reverse=True)
    for other in others:
        if other.facts.is_whole and _have_the_same_tests(latest.facts, other.facts):
            latest = _completed(latest, other)
    return pack(latest)


def _have_the_same_tests(latest: FileFacts, other: FileFacts) -> bool:
    if latest.listings != other.listings or any(latest.setup.differences_from(other.setup)):
        return False
    common_sources = latest.sources.keys() & other.sources.keys()
    return all(latest.sources[name] == other.sources[name] for name in common_sources)


def _completed(latest: FileCalls, other: FileCalls) -> FileCalls:
    """`latest`, with the tests of which `other` knows more."""
    additions = {}
    for key, calls in latest.tests.items():
        if key in other.tests and (best := _best_of(calls, other.tests[key])) != calls:
            additions[key] = best
    if not additions:
        return latest
    # What those tests' classes called and imported comes with them.
    facts = replace(
        latest.facts,
        sources=other.facts.sources | latest.facts.sources,
        shared=latest.facts.shared | other.facts.shared,
    )
    return FileCalls(facts, latest.tests | additions)


def _best_of(one: Calls, other: Calls) -> Calls:
    """The later of two. A crash leaves no calls, and must not hide which kernel has caused it."""
    earlier, later = (one, other) if _freshness(other) > _freshness(one) else (other, one)
    if later.sighting is SightingKind.PARTIAL:
        return replace(later, kernels=later.kernels | earlier.kernels)
    return later


def _freshness(calls: Calls) -> int:
    return -1 if calls.sighting is SightingKind.NOT_RUN else calls.time
