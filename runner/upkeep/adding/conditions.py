"""Where a new entry applies: on the run's platform, and not where its test behaves otherwise."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.model.facts import Facts, minor_version, release
from runner.table.conditions import Clause
from runner.upkeep.adding.needs import Need, Observation, common_need

_SUITE_SWITCHES = (
    "PYTORCH_TEST_WITH_SLOW",
    "PYTORCH_TEST_WITH_DYNAMO",
    "PYTORCH_TEST_WITH_INDUCTOR",
)


@dataclass(frozen=True, eq=False)
class Listing:
    """One result with the entry that it is to get."""

    observation: Observation
    need: Need
    when: Clause
    reason: str


def listing_for(ours: Observation, same: Sequence[Observation], roots: Sequence[Path]) -> Listing:
    """`same` are all results of the test, and `roots` are the roots of the table's suites."""
    need = ours.need
    assert need is not None
    names = ["platform", "backend", *(["suite"] if _is_about_its_suite(ours, roots) else [])]
    values = {name: value for name in names if (value := ours.facts.get(name))}
    if len(same) == 1:  # A shortcut, since a new backend may have 100,000 such failures.
        return Listing(ours, need, _clause(*values.items()), ours.reason)
    covered = [each for each in same if _agree(each.facts, ours.facts, list(values))]
    rivals = [each for each in covered if not each.is_served_by(need)]
    if rivals:
        values |= _setting_apart(ours.facts, covered, rivals)
    when = _clause(*values.items())
    if any(rival.result.attempts and when.holds(rival.facts) for rival in rivals):
        need = common_need([each for each in covered if when.holds(each.facts)])
    return Listing(ours, need, when, ours.reason)


@functools.cache
def _clause(*values: tuple[str, str]) -> Clause:
    return Clause.of({name: [value] for name, value in values})


def _is_about_its_suite(ours: Observation, roots: Sequence[Path]) -> bool:
    """Whether the same id means another test in other suites, or runs there in another way."""
    info, name = ours.info, ours.result.id.file
    flags = info.files[name].flags if name in info.files else ()
    return (
        info.has_root
        or (name in info.files and any((root / name).is_file() for root in roots))
        or not {"--inductor", "--dynamo"}.isdisjoint(flags)
        or any(switch in info.environment for switch in _SUITE_SWITCHES)
    )


def _setting_apart(
    ours: Facts, covered: Sequence[Observation], rivals: Sequence[Observation]
) -> dict[str, str]:
    """The fewest of our facts that exclude every rival which any of our facts can exclude.

    A rival is a result of the same test that the new entry would not suit.
    """
    candidates = ("suite", "arch", "os", *ours.own, "torch", "python")
    known = [name for name in candidates if _value(ours, name)]
    others = {rival.facts for rival in rivals if not _agree(rival.facts, ours, known)}
    choices = (c for size in range(len(known) + 1) for c in itertools.combinations(known, size))
    names = next(c for c in choices if not any(_agree(other, ours, c) for other in others))
    values = {name: _value(ours, name) for name in names}
    if "torch" in values:
        rest = [name for name in names if name != "torch"]
        alike = {each.facts.release for each in covered if _agree(each.facts, ours, rest)}
        unlike = {other.release for other in others if _agree(other, ours, rest)}
        values["torch"] = release_range(ours.release, alike - unlike, unlike)
    return values


def release_range(ours: str, alike: set[str], unlike: set[str]) -> str:
    """The range around our release that reaches as far as the nearest `unlike` ones.

    A release with no run is taken to behave like the nearest earlier release that has a run.
    """
    in_order = sorted(filter(None, {ours, *alike, *unlike}), key=release)
    position = in_order.index(ours)
    earlier = [n for n in range(position) if in_order[n] in unlike]
    later = [other for other in in_order[position:] if other in unlike]
    bounds = [f">={in_order[n + 1]}" for n in earlier[-1:]] + [f"<{other}" for other in later[:1]]
    return ",".join(bounds) or ours


def _agree(one: Facts, other: Facts, names: Sequence[str]) -> bool:
    return all(_value(one, name) == _value(other, name) for name in names)


def _value(facts: Facts, name: str) -> str:
    """Nightly builds and patch releases of one version count as the same."""
    value = facts.get(name) or ""
    return minor_version(value) if name in ("torch", "python") else value
