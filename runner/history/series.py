"""The history's nights, in one series for each suite and family."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from runner.model.facts import family_label, release
from runner.model.nights import Night
from runner.model.runs import Run, RunInfo, RunKind

DAY = 86_400
_LONGEST_PAUSE = 30 * DAY


@dataclass(frozen=True, eq=False)
class Series:
    """The nights of a suite on one family of machines."""

    nights: list[Night]
    """The oldest first."""
    inherited: Sequence[Night] = ()
    """The nights of the same machines before they were upgraded to this release of torch."""
    is_current: bool = True
    """False once an upgrade has taken its place, or after a month without a run."""

    @property
    def latest(self) -> RunInfo:
        return self.nights[-1].info

    @property
    def suite(self) -> str:
        return self.latest.suite

    @property
    def family(self) -> str:
        return self.latest.family_name

    def name_among(self, all_series: Iterable["Series"]) -> str:
        """The suite, and those facts of the family in which the families differ."""
        label = family_label(self.latest.facts, [series.latest.facts for series in all_series])
        return f"{self.suite} {label}".strip()


def series_of(runs: Iterable[Run]) -> list[Series]:
    """Give the runs in the order of time. A probe is part of no series."""
    all_series: list[Series] = []
    upgraded: set[Night] = set()
    for nights in _nights_by_family(runs):
        inherited = nights_before_upgrade(nights[0].info, all_series)
        all_series.append(Series(nights, inherited))
        upgraded.update(inherited)
    newest = max((series.latest.start for series in all_series), default=0)
    for position, series in enumerate(all_series):
        if series.nights[-1] in upgraded or newest - series.latest.start > _LONGEST_PAUSE:
            all_series[position] = dataclasses.replace(series, is_current=False)
    return sorted(all_series, key=_by_name)


def nights_before_upgrade(first: RunInfo, all_series: Iterable[Series]) -> list[Night]:
    """What the same machines ran before `first`, the first night of a new release of torch.

    Only an earlier release counts. A team may run two side by side, in any order.
    """
    candidates = []
    for series in all_series:
        facts = series.latest.facts
        is_same_place = series.suite == first.suite and facts.machines == first.facts.machines
        is_earlier = facts.release and release(facts.release) < release(first.facts.release)
        if is_same_place and is_earlier and series.nights[0].start < first.start:
            candidates.append(series)
    if not candidates:
        return []
    nearest = max(candidates, key=lambda series: release(series.latest.facts.release))
    return [night for night in (*nearest.inherited, *nearest.nights) if night.start < first.start]


def _nights_by_family(runs: Iterable[Run]) -> Iterable[list[Night]]:
    """The nights of each suite and family. A shard joins the latest night, if that lacks it."""
    by_family: dict[tuple[str, str], list[Night]] = {}
    for run in runs:
        info = run.info
        if info.kind is RunKind.PROBE:
            continue
        nights = by_family.setdefault((info.suite, info.family_name), [])
        if nights and info.shard and nights[-1].is_same_night_as(info):
            nights[-1] = Night([*nights[-1].runs, run])
        else:
            nights.append(Night([run]))
    return by_family.values()


def _by_name(series: Series) -> tuple[object, ...]:
    facts = series.latest.facts
    return series.suite, facts.machines, release(facts.release)
