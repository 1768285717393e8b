"""Narrowing an entry's conditions to where one of its tests is not yet shown to be fixed."""

import dataclasses
import itertools
import math
from collections.abc import Sequence

from runner.model.facts import FACT_NAMES, RANGE_FACTS, Facts, own_names, release
from runner.table.conditions import Clause
from runner.table.model import EntryFields, Rule
from runner.upkeep.pruning.evidence import VERSIONS, PassTally, machines


def what_remains(rule: Rule, tallies: Sequence[PassTally], min_passes: int) -> EntryFields | None:
    """The entry's fields for one test, with conditions that leave out where the test is fixed.

    None if the test is fixed wherever the entry applies.
    """
    fields = rule.entry.fields
    bad = [tally.facts for tally in tallies if not tally.is_fixed(min_passes)]
    good = [tally.facts for tally in tallies if tally.facts not in bad]
    if not good:
        return fields
    names = unproven(rule, good)
    for other in bad:
        # A version explains a fix only on the same machines. Others may fail on any version.
        is_ours = any(machines(facts) == machines(other) for facts in good)
        allowed = [
            name for name in (*FACT_NAMES, *own_names(good)) if is_ours or name not in VERSIONS
        ]
        separating = [name for name in allowed if _apart(name, good, [other])]
        if not separating:
            return fields
        if set(separating).isdisjoint(names):
            names.append(separating[0])
    if not names:
        return None
    # Several facts are ruled out together, which takes evidence for each combination of them.
    seen = {tuple(map(facts.get, names)) for facts in good}
    proven = (
        good if len(seen) == math.prod(map(len, map(set, zip(*seen, strict=True)))) else good[:1]
    )
    return _without(fields, {name: _values(name, proven, bad) for name in names})


def unproven(rule: Rule, seen: Sequence[Facts]) -> list[str]:
    """The facts for which the entry names a value, or a combination, that no run had.

    A fact that the entry does not name is taken not to matter, or no entry could ever be removed.
    """
    named: dict[str, tuple[str, ...]] = {}
    for clause in rule.entry.condition.when:
        named |= clause.as_dict()
    names = [name for name in named if not all(_was_seen({name: v}, seen) for v in named[name])]
    names += [name for name in VERSIONS if name in named and _allows_older(rule, name, seen)]
    if "platform" not in named and rule.has_placeholder:
        names.append("platform")
    several = [name for name in named if len(named[name]) > 1]
    rows = itertools.product(*(named[name] for name in several))
    if not names and not all(_was_seen(dict(zip(several, row, strict=True)), seen) for row in rows):
        return several
    return list(dict.fromkeys(names))


def _was_seen(values: dict[str, str], seen: Sequence[Facts]) -> bool:
    """Whether one run had all these values. A wildcard stands for more than any run can show."""
    return any(
        all(_matches(name, value, facts) for name, value in values.items()) for facts in seen
    )


def _matches(name: str, value: str, facts: Facts) -> bool:
    if name not in RANGE_FACTS:
        return facts.get(name) == value
    # Evidence is kept by minor version, so 2.8 stands for 2.8.0 too.
    return value.startswith(f"{facts.get(name)}.") or bool(Clause.of({name: [value]}).holds(facts))


def _allows_older(rule: Rule, name: str, seen: Sequence[Facts]) -> bool:
    """Whether the entry applies to an older version than any run had, where no fix is known."""
    oldest = min((facts.get(name) or "0" for facts in seen), key=release)
    condition = rule.entry.condition.plus(Clause.of({name: [f"<{oldest}"]}), Clause())
    return condition.can_hold()


def _apart(name: str, good: Sequence[Facts], bad: Sequence[Facts]) -> bool:
    ours = {facts.get(name) for facts in good}
    return all(ours) and ours.isdisjoint(facts.get(name) for facts in bad)


def _values(name: str, good: Sequence[Facts], bad: Sequence[Facts]) -> list[str]:
    values = sorted({facts.get(name) or "" for facts in good}, key=lambda v: (release(v), v))
    ours = set(map(machines, good))
    failing = [release(facts.get(name) or "") for facts in bad if machines(facts) in ours]
    if name in VERSIONS and all(version < release(values[0]) for version in failing):
        return [f">={values[0]}"]
    return values


def _without(fields: EntryFields, fixed: dict[str, list[str]]) -> EntryFields:
    """The fields, changed to leave out the `fixed` facts. Unchanged if no `unless` can say so."""
    when, unless = fields.when.as_dict(), fields.unless.as_dict()
    if len(fixed) == 1:
        [(name, values)] = fixed.items()
        listed = when.get(name, ())
        if name not in RANGE_FACTS and set(values) < set(listed) and "*" not in "".join(listed):
            rest = [value for value in listed if value not in values]
            return dataclasses.replace(fields, when=Clause.of({**when, name: rest}))
        if list(unless) == [name]:
            return dataclasses.replace(fields, unless=Clause.of({name: [*unless[name], *values]}))
    return fields if unless else dataclasses.replace(fields, unless=Clause.of(fixed))
