"""`when` and `unless`: tests on facts, which may hold, fail, or be undecided."""

import functools
import itertools
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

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
        return False if False in answers else None if None in answers else True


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
        clauses = [f"when {c}" for c in self.when] + [f"unless {c}" for c in self.unless]
        return ", ".join(clauses) or "always"

    def holds(self, facts: Facts) -> bool | None:
        wanted = [clause.holds(facts) for clause in self.when]
        unwanted = [clause.holds(facts) for clause in self.unless]
        if False in wanted or True in unwanted:
            return False
        return None if None in wanted or None in unwanted else True

    def values(self, fact: str) -> list[str]:
        """Every value that is named for a fact."""
        clauses = (*self.when, *self.unless)
        return [value for clause in clauses for value in clause.as_dict().get(fact, ())]

    @property
    def names(self) -> list[str]:
        """The facts that the condition tests."""
        return in_order({name for clause in (*self.when, *self.unless) for name, _ in clause.tests})

    def unknown(self, facts: Facts) -> list[str]:
        return [name for name in self.names if facts.get(name) is None]

    def holds_back_by_version(self, facts: Facts) -> bool:
        """Whether this fails under the facts, and would not with another version of torch."""
        others = (facts.updated({"torch": v}) for v in _samples("torch", self.values("torch")))
        return self.holds(facts) is False and any(self.holds(o) is not False for o in others)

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
        """Whether any facts satisfy the condition, by trying values near those that it names."""
        names = self.names
        choices = ((own or {}).get(name) or _samples(name, self.values(name)) for name in names)
        trials = itertools.product(*choices)
        return any(
            number == _MAX_TRIALS or self.holds(Facts().updated(dict(zip(names, row, strict=True))))
            for number, row in enumerate(trials)
        )


def parse_value(fact: str, text: str, own: OwnFacts) -> str:
    """One value of a condition, checked and in its usual spelling."""
    if fact not in RANGE_FACTS:
        return parse_word(fact, text, own.get(fact, ()))
    _bounds(text)
    return text


def _test(name: str, values: Sequence[str], facts: Facts) -> bool | None:
    actual = facts.get(name)
    if actual is None:
        return None
    if name in RANGE_FACTS:
        return any(_in_range(release(actual), value) for value in values)
    return any(glob(value, actual) for value in values)


@functools.cache
def _bounds(text: str) -> list[tuple[str, _Version]]:
    matches = [_BOUND.fullmatch(bound.strip()) for bound in text.split(",")]
    if not all(matches):
        raise ValueError(f'\'{text}\' is not a range; write it like 2.12, ">=2.12" or ">=2.9,<3"')
    return [(match[1], release(match[2])) for match in matches if match]


def _in_range(version: _Version, text: str) -> bool:
    """A bound compares as many numbers as it has, so 2.12.1 is `2.12` and `<=2.12`."""
    return all(
        _COMPARISONS[sign]((version + (0,) * len(bound))[: len(bound)], bound)
        for sign, bound in _bounds(text)
    )


def _samples(name: str, values: Sequence[str]) -> list[str]:
    if not values:
        return []
    if name in RANGE_FACTS:
        return sorted({"0", *_around(bound for value in values for _, bound in _bounds(value))})
    filled = {a.replace("*", b.replace("*", "")) for a in values for b in ("", "?", *values[:50])}
    return sorted({"?", *filled})


def _around(bounds: Iterable[_Version]) -> Iterator[str]:
    for bound in bounds:
        for version in (bound, (*bound[:-1], bound[-1] + 1)):
            yield ".".join(map(str, version))
