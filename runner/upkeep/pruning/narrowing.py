"""Narrowing an entry's condition, so that it no longer applies where its test is fixed.

All facts here have their versions in round numbers, such as `2.13`.
"""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence

from runner.model.facts import RANGE_FACTS, Facts, release
from runner.table.conditions import Clause, Condition
from runner.table.model import EntryFields, Rule
from runner.upkeep.distinguishing_facts import differs_from, distinguishing_facts

Region = Mapping[str, Sequence[str]]
"""A part of where an entry applies: for some facts, the values that each may have.

An empty region names no fact, and so is all of it.
"""

_VERSIONS = ("torch", "runtime")
"""The facts that move on from night to night, while the machines stay the same."""


def fixed_region(rule: Rule, fixed: Sequence[Facts], unfixed: Sequence[Facts]) -> Region | None:
    """The region in which runs under the `fixed` facts prove a fix. It has none of the `unfixed`.

    None if nothing is fixed, or if no condition can tell the two apart.
    """
    if not fixed:
        return None
    # A version explains a fix only on the same setup. Other setups may fail on any version, so they
    # are given the fixed versions here, and some other fact has to tell them apart.
    fixed_setups = {_setup(facts) for facts in fixed}
    fixed_versions = {name: fixed[0].get(name) or "" for name in _VERSIONS}
    on_same_setup, on_other_setups = [], []
    for facts in unfixed:
        if _setup(facts) in fixed_setups:
            on_same_setup.append(facts)
        else:
            on_other_setups.append(facts.updated(fixed_versions))
    outside = [*on_same_setup, *on_other_setups]

    names = distinguishing_facts(fixed, outside, required=unproven_facts(rule, fixed))
    if not all(differs_from(facts, fixed, names) for facts in outside):
        return None
    if not _has_every_combination(fixed, names):
        fixed = fixed[:1]
    return {name: _fixed_values(name, fixed, on_same_setup) for name in names}


def _setup(facts: Facts) -> object:
    """All facts but the `_VERSIONS`."""
    return facts.machines, facts.suite, facts.backend, facts.devices


def _has_every_combination(seen: Sequence[Facts], names: Sequence[str]) -> bool:
    """A clause holds for each combination of its values, so each one needs evidence."""
    combinations = {tuple(map(facts.get, names)) for facts in seen}
    values_per_fact = [len({facts.get(name) for facts in seen}) for name in names]
    return len(combinations) == math.prod(values_per_fact)


def _fixed_values(name: str, fixed: Sequence[Facts], unfixed: Sequence[Facts]) -> list[str]:
    """A fix is taken to last into later versions, unless one of those is among the `unfixed`."""
    distinct = {facts.get(name) or "" for facts in fixed}
    values = sorted(distinct, key=lambda value: (release(value), value))
    oldest = release(values[0])
    if name in _VERSIONS and all(release(facts.get(name) or "") < oldest for facts in unfixed):
        return [f">={values[0]}"]
    return values


def unproven_facts(rule: Rule, seen: Sequence[Facts]) -> list[str]:
    """The facts for which the entry names a value, or a combination, that no run had."""
    named: dict[str, tuple[str, ...]] = {}
    for clause in rule.entry.condition.when:
        named |= clause.as_dict()

    unproven = []
    for name, values in named.items():
        has_unseen_value = not all(_was_seen({name: value}, seen) for value in values)
        if has_unseen_value or (name in _VERSIONS and _allows_older(rule, name, seen)):
            unproven.append(name)
    if "platform" not in named and rule.has_placeholder:
        unproven.append("platform")
    if unproven:
        return unproven

    lists = {name: values for name, values in named.items() if len(values) > 1}
    for combination in itertools.product(*lists.values()):
        if not _was_seen(dict(zip(lists, combination, strict=True)), seen):
            return list(lists)
    return []


def _was_seen(values: dict[str, str], seen: Sequence[Facts]) -> bool:
    """Whether one run had all these values."""
    return any(_has_values(facts, values) for facts in seen)


def _has_values(facts: Facts, values: dict[str, str]) -> bool:
    return all(_has_value(facts, name, value) for name, value in values.items())


def _has_value(facts: Facts, name: str, value: str) -> bool:
    if name not in RANGE_FACTS:
        return facts.get(name) == value  # A wildcard stands for more than any run can show.
    is_patch_release = value.startswith(f"{facts.get(name)}.")
    return is_patch_release or bool(Clause.of({name: [value]}).holds(facts))


def _allows_older(rule: Rule, name: str, seen: Sequence[Facts]) -> bool:
    """Whether the entry applies to an older version than any run had, where no fix is known."""
    oldest = min((facts.get(name) or "0" for facts in seen), key=release)
    older = Clause.of({name: [f"<{oldest}"]})
    return rule.entry.condition.plus(when=older, unless=Clause()).can_hold()


def without(
    fields: EntryFields, region: Region | None, unfixed: Sequence[Facts]
) -> EntryFields | None:
    """The entry, narrowed to apply outside the region, and so still under the `unfixed` facts.

    None if nothing is left of it. The same fields if no condition can say what is left.
    """
    if region is None:
        return fields
    if not region:
        return None
    narrowed = (
        _with_shorter_list(fields, region)
        or _with_unless(fields, region)
        or _with_opposite_when(fields, region, unfixed)
        or fields
    )
    return narrowed if Condition().plus(narrowed.when, narrowed.unless).can_hold() else None


def _with_shorter_list(fields: EntryFields, region: Region) -> EntryFields | None:
    """`when: {arch: [a, b]}` without `arch: a` is `when: {arch: b}`."""
    if len(region) > 1:
        return None
    [(name, values)] = region.items()
    listed = fields.when.as_dict().get(name, ())
    if not set(values) < set(listed):
        return None
    rest = {name: [value for value in listed if value not in values]}
    rest_meets_the_region = Condition((Clause.of(rest), Clause.of(region))).can_hold()
    return None if rest_meets_the_region else within(fields, rest)


def _with_unless(fields: EntryFields, region: Region) -> EntryFields | None:
    """The region as the entry's `unless`, or merged with one that differs in just one fact."""
    unless = fields.unless.as_dict()
    differing = [name for name in unless if set(unless[name]) != set(region.get(name, ()))]
    if unless and (unless.keys() != region.keys() or len(differing) != 1):
        return None
    merged = {}
    for name, values in region.items():
        merged[name] = list(dict.fromkeys([*unless.get(name, ()), *values]))
    return dataclasses.replace(fields, unless=Clause.of(merged))


def _with_opposite_when(
    fields: EntryFields, region: Region, unfixed: Sequence[Facts]
) -> EntryFields | None:
    """An entry has only one `unless`. If that is taken, its `when` has to say what is left."""
    if len(region) > 1:
        return None
    [(name, values)] = region.items()
    if values[0].startswith(">="):
        return within(fields, {name: [values[0].replace(">=", "<")]})
    if name == "platform" or name in fields.when.as_dict():
        return None
    remaining = sorted({facts.get(name) or "" for facts in unfixed})
    return within(fields, {name: remaining}) if remaining and all(remaining) else None


def within(fields: EntryFields, region: Region) -> EntryFields:
    """The entry, narrowed to apply only inside the region."""
    when: dict[str, Sequence[str]] = dict(fields.when.as_dict())
    for name, values in region.items():
        is_range = values[0].startswith(("<", ">"))
        if is_range and name in when:
            when[name] = [f"{old},{new}" for old, new in itertools.product(when[name], values)]
        else:
            when[name] = values
    return dataclasses.replace(fields, when=Clause.of(when))
