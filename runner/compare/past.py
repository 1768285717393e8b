"""What a command knows of the past, and the one choice of the earlier night."""

from collections.abc import Sequence
from dataclasses import dataclass

from runner.history.reader import History
from runner.model.coverage import Coverage
from runner.model.facts import nearest_earlier
from runner.model.nights import Night, nights_of
from runner.model.runs import Run, RunInfo
from runner.store.plain_junit import run_key
from runner.support.errors import UserError
from runner.support.files import shown


@dataclass(frozen=True)
class Past:
    baseline: Sequence[Run] = ()
    history: History | None = None
    replaced: Sequence[Run] | None = None
    """The run whose folder `run` takes over, if it has one. None for any other command."""

    def earlier_night(self, info: RunInfo, *, with_records: bool = True) -> Night | None:
        """The night to compare a run with: the baseline, else the history's, else the replaced.

        Without `with_records`, a night of the history comes without its records, and at once.
        """
        named = nights_like(info, self.baseline)
        # A report of the run itself says what the run was held to, if nothing else does.
        if night := _best_of(_without(info, named) or named, info):
            return night
        if self.history and (night := _best_of(self._nights_in_history(info), info)):
            return self.history.in_full(night) if with_records else night
        return _best_of(nights_like(info, self.replaced or ()), info)

    def night_of_last_release(self, info: RunInfo) -> Night | None:
        """The baseline's night of the nearest earlier release, if the baseline has one."""
        others = [run for run in self.baseline if run.info.facts.release != info.facts.release]
        return _best_of(nights_like(info, others), info)

    def lineage(self, info: RunInfo) -> list[Night]:
        """The history's nights that lead up to a run, the oldest first.

        Before the family's own come those of the previous torch or Python on the same machines.
        """
        lineage: list[Night] = []
        candidates = self._nights_in_history(info)
        successor = info
        while nights := _of_nearest_family(candidates, successor):
            lineage = nights + lineage
            successor = nights[0].info
            candidates = [night for night in candidates if night.start < successor.start]
        return lineage

    def baseline_for_new_only(self, info: RunInfo) -> Night:
        """Only a night of the same family can show that a finding is not new."""
        others: list[Run] = []
        for named in _without(info, nights_like(info, self.baseline)):
            others += named.runs
        night = Past(others, self.history).earlier_night(info)
        if night is None:
            raise UserError(
                f"--new-only needs an earlier run of {info.suite} on {info.family_name} to compare "
                "with; give one with --baseline PATH or --history FILE"
            )
        if not info.facts.may_be_family_of(night.info.facts):
            raise UserError(
                f"--new-only cannot compare {info.family_name} with {shown(night.runs[0].folder)}, "
                f"which ran on {night.info.family_name}; give a baseline of the same family and "
                "release"
            )
        return night

    def _nights_in_history(self, info: RunInfo) -> list[Night]:
        """The earlier nights of the run's suite on its machines, whatever the torch and Python."""
        if self.history is None:
            return []
        nights: list[Night] = []
        for series in self.history.series:
            if series.suite == info.suite and _are_same_machines(series.nights[0].info, info):
                nights += (night for night in series.nights if night.is_before(info))
        return sorted(nights, key=lambda night: night.start)


def nights_like(info: RunInfo, runs: Sequence[Run]) -> list[Night]:
    """The nights of the run's suite. Plain JUnit may be of any suite."""
    nights = nights_of(runs)
    if info.is_plain_junit:
        return nights
    return [night for night in nights if night.info.suite == info.suite or night.is_plain_junit]


def _without(info: RunInfo, nights: Sequence[Night]) -> list[Night]:
    """The nights but the run's own, against which nothing would ever be new."""
    others = []
    for night in nights:
        if all(run_key(run.info) != run_key(info) for run in night.runs):
            others.append(night)
    return others


def _best_of(nights: Sequence[Night], info: RunInfo) -> Night | None:
    """The nearest family's latest night that was narrowed like the run or not at all. A rerun has
    only what happened to be red, and so is like no other run."""
    nights = _of_nearest_family(nights, info)
    if not nights:
        return None
    narrowing, usable = Coverage([info]).narrowing, []
    for night in nights:
        coverage = night.coverage
        if not coverage.narrowed_by or (coverage.narrowing == narrowing and not coverage.is_rerun):
            usable.append(night)
    return _with_every_shard(usable or nights)


def _of_nearest_family(nights: Sequence[Night], info: RunInfo) -> list[Night]:
    nearest = nearest_earlier(info.facts, (night.info.facts for night in nights))
    if nearest is None:
        return []
    return [night for night in nights if night.info.family == nearest.family]


def _with_every_shard(nights: Sequence[Night]) -> Night:
    """The latest night. For a shard that it lacks, the last one that ran stands in."""
    latest = nights[-1]
    for night in reversed(nights):
        if night.coverage.choices == latest.coverage.choices:
            absent = latest.coverage.absent_shards
            if shards := [run for run in night.runs if run.info.position in absent]:
                latest = Night([*latest.runs, *shards])
    return latest


def _are_same_machines(one: RunInfo, other: RunInfo) -> bool:
    any_version = {"torch": "", "python": ""}
    return one.facts.updated(any_version).family == other.facts.updated(any_version).family
