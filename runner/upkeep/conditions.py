"""The least condition that holds where the evidence calls for an edit, and nowhere else.

All facts here have their versions in round numbers, such as `2.13`.
"""

import dataclasses
import itertools
import math
from collections.abc import Collection, Mapping, Sequence

from runner.model.facts import RANGE_FACTS, Facts, own_names, release
from runner.table.conditions import Clause
from runner.table.model import EntryFields, Rule

Values = Mapping[str, Sequence[str]]
"""For some facts, the values that each may have."""
_VERSIONS = ("torch", "runtime")
"""The facts that move on from night to night, while the machines stay the same."""


def telling_facts(
    inside: Collection[Facts], outside: Collection[Facts], given: Sequence[str] = ()
) -> list[str]:
    """`given`, and as few more facts as will tell `inside` from all that it can be told from."""
    preferred = ["platform", "suite", "arch", "os", "backend", *own_names(inside), *RANGE_FACTS]
    chosen = list(given)
    separable = [facts for facts in outside if _is_apart(facts, inside, preferred)]
    for facts in separable:
        if not _is_apart(facts, inside, chosen):
            chosen.append(next(name for name in preferred if _is_apart(facts, inside, [name])))
    for name in reversed(chosen[len(given) :]):
        fewer = [other for other in chosen if other != name]
        if all(_is_apart(facts, inside, fewer) for facts in separable):
            chosen = fewer
    return chosen


def _is_apart(facts: Facts, inside: Collection[Facts], names: Sequence[str]) -> bool:
    for name in names:
        values = {other.get(name) for other in inside}
        if all(values) and facts.get(name) not in values:
            return True
    return False


def where_needed(
    facts: Facts, given: Sequence[str], alike: Collection[Facts], unlike: Collection[Facts]
) -> Clause:
    """The `when` of a new entry. It names the `given` facts, and leaves out what is `unlike`."""
    names = telling_facts([facts], unlike, given)
    values = {name: [facts.get(name) or ""] for name in names}
    if "torch" in names:
        others = [name for name in names if name != "torch"]
        same = {other.release for other in alike if not _is_apart(other, [facts], others)}
        different = {other.release for other in unlike if not _is_apart(other, [facts], others)}
        values["torch"] = [_release_range(facts.release, same, different - {facts.release})]
    return Clause.of(values)


def _release_range(own: str, alike: set[str], unlike: set[str]) -> str:
    """The range around a release that reaches as far as the nearest `unlike` ones.

    A release that nobody knows is taken to behave like the nearest earlier one.
    """
    releases = sorted({own, *alike, *unlike} - {""}, key=release)
    first = last = releases.index(own)
    while first > 0 and releases[first - 1] not in unlike:
        first -= 1
    while last + 1 < len(releases) and releases[last + 1] not in unlike:
        last += 1
    bounds = []
    if first > 0:
        bounds.append(f">={releases[first]}")
    if last + 1 < len(releases):
        bounds.append(f"<{releases[last + 1]}")
    return ",".join(bounds) or own


def where_shown(rule: Rule, shown: Sequence[Facts], others: Sequence[Facts]) -> Values | None:
    """The part of a rule's reach that `shown` speaks for, which leaves out the `others`.

    Empty if that is all of it. None if no condition can say it.
    """
    if not shown:
        return None
    # A version explains a fix only on the same machines. Others may fail on any version.
    setups = set(map(_setup, shown))
    nearby = [facts for facts in others if _setup(facts) in setups]
    versions = {name: shown[0].get(name) or "" for name in _VERSIONS}
    outside = [*nearby, *(facts.updated(versions) for facts in others if facts not in nearby)]
    names = telling_facts(shown, outside, unproven(rule, shown))
    if not all(_is_apart(facts, shown, names) for facts in outside):
        return None
    if not _has_every_combination(shown, names):
        shown = shown[:1]
    return {name: _values(name, shown, nearby) for name in names}


def _setup(facts: Facts) -> object:
    return facts.machines, facts.suite, facts.backend, facts.devices


def _has_every_combination(seen: Sequence[Facts], names: Sequence[str]) -> bool:
    """A clause holds for each combination of its values, so each one needs evidence."""
    combinations = {tuple(map(facts.get, names)) for facts in seen}
    sizes = [len({facts.get(name) for facts in seen}) for name in names]
    return len(combinations) == math.prod(sizes)


def _values(name: str, shown: Sequence[Facts], others: Sequence[Facts]) -> list[str]:
    """A fix is taken to last into later versions, unless one of those is among the `others`."""
    values = sorted({facts.get(name) or "" for facts in shown}, key=lambda v: (release(v), v))
    oldest = release(values[0])
    if name in _VERSIONS and all(release(facts.get(name) or "") < oldest for facts in others):
        return [f">={values[0]}"]
    return values


def unproven(rule: Rule, seen: Sequence[Facts]) -> list[str]:
    """The facts for which the entry names a value, or a combination, that no run had."""
    named: dict[str, tuple[str, ...]] = {}
    for clause in rule.entry.condition.when:
        named |= clause.as_dict()
    names = []
    for name, values in named.items():
        has_unseen_value = not all(_was_seen({name: value}, seen) for value in values)
        if has_unseen_value or (name in _VERSIONS and _allows_older(rule, name, seen)):
            names.append(name)
    if "platform" not in named and rule.has_placeholder:
        names.append("platform")
    if names:
        return names
    several = [name for name in named if len(named[name]) > 1]
    for values in itertools.product(*(named[name] for name in several)):
        if not _was_seen(dict(zip(several, values, strict=True)), seen):
            return several
    return []


def _was_seen(values: dict[str, str], seen: Sequence[Facts]) -> bool:
    """Whether one run had all these values. A wildcard stands for more than any run can show."""
    return any(
        all(_matches(name, value, facts) for name, value in values.items()) for facts in seen
    )


def _matches(name: str, value: str, facts: Facts) -> bool:
    if name not in RANGE_FACTS:
        return facts.get(name) == value
    is_patch_release = value.startswith(f"{facts.get(name)}.")
    return is_patch_release or bool(Clause.of({name: [value]}).holds(facts))


def _allows_older(rule: Rule, name: str, seen: Sequence[Facts]) -> bool:
    """Whether the entry applies to an older version than any run had, where no fix is known."""
    oldest = min((facts.get(name) or "0" for facts in seen), key=release)
    return rule.entry.condition.plus(Clause.of({name: [f"<{oldest}"]}), Clause()).can_hold()


def without(
    fields: EntryFields, part: Values | None, others: Sequence[Facts]
) -> EntryFields | None:
    """An entry less a part of its reach, with the `others` still in it.

    None if nothing is left. The same fields if no condition can say what is.
    """
    if not part:
        return fields if part is None else None
    when, unless = fields.when.as_dict(), fields.unless.as_dict()
    (name, values), *more = part.items()
    listed = when.get(name, ())
    is_list = name not in RANGE_FACTS and "*" not in "".join(listed)
    if not more and is_list and set(values) < set(listed):
        return within(fields, {name: [value for value in listed if value not in values]})
    differing = [name for name in unless if set(unless[name]) != set(part.get(name, ()))]
    if not unless or (unless.keys() == part.keys() and len(differing) == 1):
        both = {name: list(dict.fromkeys([*unless.get(name, ()), *part[name]])) for name in part}
        return dataclasses.replace(fields, unless=Clause.of(both))
    # An entry has only one `unless`, so its `when` has to say what is left.
    if not more and values[0].startswith(">="):
        return within(fields, {name: [values[0].replace(">=", "<")]})
    rest = sorted({facts.get(name) or "" for facts in others})
    if not more and name not in (*when, "platform") and rest and all(rest):
        return within(fields, {name: rest})
    return fields


def within(fields: EntryFields, part: Values) -> EntryFields:
    """An entry for just a part of its reach."""
    when: dict[str, Sequence[str]] = dict(fields.when.as_dict())
    for name, values in part.items():
        if name in RANGE_FACTS and name in when:
            when[name] = [f"{old},{new}" for old, new in itertools.product(when[name], values)]
        else:
            when[name] = values
    return dataclasses.replace(fields, when=Clause.of(when))
