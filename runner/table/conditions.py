"""`when` and `unless`: tests on facts, which may hold, fail, or be undecided."""

import functools
import itertools
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from runner.model.facts import RANGE_FACTS, Facts, OwnFacts, in_order, release
from runner.model.selectors import glob
from runner.pytorch.fact_values import parse_word

_Version = tuple[int, ...]
_COMPARISONS: dict[str, Callable[[_Version, _Version], bool]] = {
    "": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}
_BOUND = re.compile(r"(==|!=|>=|<=|>|<|)\s*(\d+(?:\.\d+)*)(?:\.\*|(?:a|b|rc)\d+)?(?:\+[\w.]+)?")
_MAX_TRIALS = 10_000


@dataclass(frozen=True)
class Clause:
    """Facts, each with the values that it may have. All facts must agree; any value will do."""

    tests: tuple[tuple[str, tuple[str, ...]], ...] = ()

    @classmethod
    def of(cls, values: Mapping[str, Sequence[str]]) -> "Clause":
        return cls(tuple((name, tuple(values[name])) for name in in_order(values)))

    def __bool__(self) -> bool:
        return bool(self.tests)

    def __str__(self) -> str:
        return " and ".join(f"{name} is {' or '.join(values)}" for name, values in self.tests)

    def as_dict(self) -> dict[str, tuple[str, ...]]:
        return dict(self.tests)

    def holds(self, facts: Facts) -> bool | None:
        """None if the answer depends on a fact that nobody knows."""
        answers = [_test(name, values, facts) for name, values in self.tests]
        if False in answers:
            return False
        return None if None in answers else True


@dataclass(frozen=True)
class Condition:
    """Every clause of `when` must hold and none of `unless`. A file and its entry each add one."""

    when: tuple[Clause, ...] = ()
    unless: tuple[Clause, ...] = ()

    def plus(self, when: Clause, unless: Clause) -> "Condition":
        return Condition(
            (*self.when, when) if when else self.when,
            (*self.unless, unless) if unless else self.unless,
        )

    def __str__(self) -> str:
        clauses = [f"when {clause}" for clause in self.when]
        clauses += [f"unless {clause}" for clause in self.unless]
        return ", ".join(clauses) or "always"

    def holds(self, facts: Facts) -> bool | None:
        """None if the answer depends on a fact that nobody knows."""
        wanted = [clause.holds(facts) for clause in self.when]
        unwanted = [clause.holds(facts) for clause in self.unless]
        if False in wanted or True in unwanted:
            return False
        return None if None in wanted or None in unwanted else True

    def values(self, fact: str) -> list[str]:
        """Every value that is named for a fact."""
        values: list[str] = []
        for clause in (*self.when, *self.unless):
            values += clause.as_dict().get(fact, ())
        return values

    @property
    def names(self) -> list[str]:
        """The facts that the condition tests."""
        names: set[str] = set()
        for clause in (*self.when, *self.unless):
            names.update(clause.as_dict())
        return in_order(names)

    def unknown(self, facts: Facts) -> list[str]:
        return [name for name in self.names if facts.get(name) is None]

    def may_hold_in_a_run(self, facts: Facts) -> bool:
        """Whether this may hold for some test of a run with these facts, under any backend."""
        backends = ("", *self.values("backend"))
        return any(self.holds(facts.updated({"backend": name})) is not False for name in backends)

    def holds_back_by_version(self, facts: Facts) -> bool:
        """Whether this fails under the facts, and would not with another version of torch."""
        if self.may_hold_in_a_run(facts):
            return False
        versions = _trial_values("torch", self.values("torch"))
        others = (facts.updated({"torch": version}) for version in versions)
        return any(map(self.may_hold_in_a_run, others))

    def obstacle(self, facts: Facts) -> str:
        """Why this does not hold, in words."""
        for clause in self.when:
            for name, values in clause.tests:
                if _test(name, values, facts) is False:
                    return f"{name} is {facts.get(name) or 'none'}, not {' or '.join(values)}"
        for clause in self.unless:
            if clause.holds(facts):
                return f"it is ruled out where {clause}"
        return f"nobody knows {' or '.join(self.unknown(facts))}; give --fact NAME=VALUE"

    def can_hold(self, own: OwnFacts | None = None) -> bool:
        """Whether any facts satisfy the condition, by trying values near those that it names.

        A condition with too many combinations to try is taken to be satisfiable.
        """
        own = own or {}
        names = self.names
        choices = [own.get(name) or _trial_values(name, self.values(name)) for name in names]
        for number, values in enumerate(itertools.product(*choices)):
            facts = Facts().updated(dict(zip(names, values, strict=True)))
            if number == _MAX_TRIALS or self.holds(facts):
                return True
        return False


def parse_value(fact: str, text: str, own: OwnFacts) -> str:
    """One value of a condition, checked and in its usual spelling."""
    if fact not in RANGE_FACTS:
        return parse_word(fact, text, own.get(fact, ()))
    _bounds(text)  # Raises ValueError for what is not a range.
    return text


def _test(name: str, values: Sequence[str], facts: Facts) -> bool | None:
    actual = facts.get(name)
    if actual is None:
        return None
    if name in RANGE_FACTS:
        return any(_in_range(release(actual), value) for value in values)
    return any(glob(value, actual) for value in values)


class _Bound(NamedTuple):
    """Such as `>=2.12`."""

    sign: str
    version: _Version

    def admits(self, version: _Version) -> bool:
        """A bound compares as many numbers as it has, so 2.12.1 is `2.12` and `<=2.12`."""
        length = len(self.version)
        padded = version + (0,) * length
        return _COMPARISONS[self.sign](padded[:length], self.version)


@functools.cache
def _bounds(text: str) -> list[_Bound]:
    bounds = []
    for part in text.split(","):
        match = _BOUND.fullmatch(part.strip())
        if not match:
            raise ValueError(
                f'\'{text}\' is not a range; write it like 2.12, ">=2.12" or ">=2.9,<3"'
            )
        bounds.append(_Bound(match[1], release(match[2])))
    return bounds


def _in_range(version: _Version, text: str) -> bool:
    return all(bound.admits(version) for bound in _bounds(text))


def _trial_values(name: str, values: Sequence[str]) -> list[str]:
    """Values of a fact that lie on every side of those that a condition names."""
    if not values:
        return []
    return _trial_versions(values) if name in RANGE_FACTS else _trial_words(values)


def _trial_versions(ranges: Sequence[str]) -> list[str]:
    """The lowest version, and the version of each bound with the next one after it."""
    versions: set[_Version] = {(0,)}
    for text in ranges:
        for _, version in _bounds(text):
            versions.add(version)
            versions.add((*version[:-1], version[-1] + 1))
    return sorted(".".join(map(str, version)) for version in versions)


def _trial_words(patterns: Sequence[str]) -> list[str]:
    """A word that no pattern names, and each pattern with its `*` filled in several ways.

    Filling one pattern with the text of another finds a word that matches both.
    """
    fillers = ["", "?", *(pattern.replace("*", "") for pattern in patterns[:50])]
    words = {"?"}
    for pattern in patterns:
        words.update(pattern.replace("*", filler) for filler in fillers)
    return sorted(words)
