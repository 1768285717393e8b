"""A night: one pass over a suite, on one family of machines and one build, with all its shards."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from runner.model.build_names import BuildName, are_other_labels
from runner.model.coverage import Coverage
from runner.model.records import Record
from runner.model.runs import FileInfo, Run, RunInfo, RunKind, Vanished, records_of

LONGEST_NIGHT = 20 * 3600
"""The shards of one night start within this many seconds, unless one is run again later."""


@dataclass(frozen=True, eq=False)
class Night:
    runs: Sequence[Run]
    """The shards, in the order in which they started. Plain JUnit has a run for each job."""

    @property
    def info(self) -> RunInfo:
        """The first shard's description, for what all shards share, such as suite and facts."""
        return self.runs[0].info

    @property
    def start(self) -> float:
        return self.info.start

    @property
    def label(self) -> str:
        return max(run.info.label for run in self.runs)

    @property
    def build(self) -> BuildName:
        return replace(self.info.build_name, label=self.label)

    @property
    def is_plain_junit(self) -> bool:
        return self.info.kind is RunKind.JUNIT

    @property
    def can_give_a_verdict(self) -> bool:
        """Probes, repros and listings run only some tests, and gate nothing."""
        return self.info.kind in (RunKind.GATE, RunKind.JUNIT)

    @functools.cached_property
    def coverage(self) -> Coverage:
        return Coverage.of(self.runs)

    @property
    def records(self) -> Iterator[Record]:
        return records_of(self.runs)

    @functools.cached_property
    def files(self) -> set[str]:
        """The test files of all shards. Plain JUnit lists none, so there the records tell."""
        files = set[str]()
        for run in self.runs:
            files.update(run.info.files or (record.id.file for record in run.records))
        return files

    def vanished_from(self, file: str) -> Sequence[Vanished]:
        """The tests of a file that the night has stored as gone."""
        return self._vanished.get(file, ())

    @functools.cached_property
    def _vanished(self) -> dict[str, list[Vanished]]:
        by_file = defaultdict(list)
        for run in self.runs:
            for test in run.vanished:
                by_file[test.id.file].append(test)
        return by_file

    def tests_collected_in(self, file: str) -> int:
        """The tests of a file, those of absent shards too. 0 if the night does not say."""
        return max(run.info.files.get(file, FileInfo()).total for run in self.runs)

    @functools.cached_property
    def may_lack_skipped_tests(self) -> bool:
        """Whether a test that the table skipped may have no record.

        That is so in plain JUnit, and in a history that a release before 0.4 has written.
        """
        if not (self.is_plain_junit or (self.can_give_a_verdict and self.info.version == 1)):
            return False
        if not all(record.attempts for record in self.records):
            return False
        recorded = sum(not record.id.is_file for record in self.records)
        return self.is_plain_junit or recorded < sum(map(self.tests_collected_in, self.files))

    def lacks_a_part_of(self, file: str) -> bool:
        """Whether the file is split between shards, of which one is absent."""
        shares = [run.info.files[file] for run in self.runs if file in run.info.files]
        return any(share.parts > len(shares) for share in shares)

    def has(self, info: RunInfo) -> bool:
        return any(run.info.id == info.id for run in self.runs)

    def lacks_shard(self, info: RunInfo) -> bool:
        """Whether the run is one of the shards that this night does not have yet."""
        return (
            _series_of(info) == _series_of(self.info)
            and info.position in self.coverage.absent_shards
            and info.build == self.info.build
            and not are_other_labels(info.label, self.label)
            and Coverage([info]).choices == self.coverage.choices
        )

    def is_same_night_as(self, info: RunInfo) -> bool:
        """Whether a run is part of this night of the history, or will be once it is added."""
        is_near = abs(info.start - self.start) < LONGEST_NIGHT
        return self.has(info) or (is_near and self.lacks_shard(info))

    def is_before(self, info: RunInfo) -> bool:
        """Whether this night of the history is over before a run. One with no time comes last."""
        return (not info.start or self.start < info.start) and not self.is_same_night_as(info)


def nights_of(runs: Iterable[Run]) -> list[Night]:
    """The nights in the runs that one command was given, the oldest first.

    The same shard again starts a new night. All plain JUnit of a suite and family is one night.
    """
    nights = [Night([run]) for run in sorted(runs, key=lambda run: run.info.start)]
    # Shards that started close together belong together. Only then may one be a late second try.
    return _joined(_joined(nights, within=LONGEST_NIGHT), within=math.inf)


def _joined(parts: Sequence[Night], within: float) -> list[Night]:
    """Join each part to the latest earlier one that lacks it, and that started `within` reach."""
    nights: list[Night] = []
    for part in parts:
        for place, night in reversed(list(enumerate(nights))):
            is_near = part.start - night.start < within
            if is_near and all(_may_join(night, run.info) for run in part.runs):
                nights[place] = Night([*night.runs, *part.runs])
                break
        else:
            nights.append(part)
    return nights


def _may_join(night: Night, info: RunInfo) -> bool:
    if night.is_plain_junit:
        is_same_series = _series_of(info) == _series_of(night.info)
        return is_same_series and not are_other_labels(info.label, night.label)
    return night.lacks_shard(info)


def _series_of(info: RunInfo) -> tuple[object, ...]:
    return info.kind, info.suite, info.family
