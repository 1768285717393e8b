"""Reading the table's YAML as docs/table.md describes it, and judging one attempt by it."""

import operator
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

import yaml

from tests.oracle.truth.runs import Outcome

_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "!=": operator.ne,
    "==": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
    "": operator.eq,
}
_WEAKEST_FIRST = ("pass", "fail", "flaky", "skip")
_NUMBER = r"(?:0x[0-9a-f]+|[0-9a-f]{8}(?:-[0-9a-f]+){4}|-?\d[\d.]*(?:e-?\d+)?)"


@dataclass(frozen=True)
class Listing:
    """What the table expects of one result. An empty error names every clean failure."""

    expect: str | None = None
    errors: frozenset[str] = frozenset()

    @property
    def hides(self):
        """Whether the test may fail, or not run, with nobody told."""
        return self.expect in ("skip", "fail", "flaky")

    def names(self, message):
        message = re.sub(r": *\n(?!Traceback)", ": ", message, count=1)  # as NumPy's errors begin
        for error in self.errors:
            if re.search(_NUMBER.join(map(re.escape, error.split("{n}"))), message):
                return True
        return False

    def status_of(self, attempt, *, of_file=False):
        match attempt.outcome:
            case Outcome.PASSED:
                return "xpass" if self.expect == "fail" else "passed"
            case Outcome.UNEXPECTED_SUCCESS:
                return "passed" if self.expect in ("flaky", "pass") else "xpass"
            case Outcome.EXPECTED_FAILURE:
                return "regression" if self.expect == "pass" else "xfail"
            case Outcome.FAILED if all(map(self.names, attempt.messages)):
                return "xfail" if self.expect == "fail" else "flaky"
            case Outcome.CRASH | Outcome.TIMEOUT if self.expect == "flaky":
                # A test's crash or hang is excused only by an `error` that names it.
                listing = self if of_file else Listing("flaky", self.errors - {""})
                return "flaky" if listing.names(attempt.messages[0]) else "regression"
        return "regression"


@dataclass(frozen=True)
class Entry:
    fields: dict
    file_fields: dict
    """The top of the entry's file, which may have conditions too."""

    def applies(self, facts):
        return _applies(self.file_fields, facts) and _applies(self.fields, facts)

    def values(self, name):
        return _as_list(self.fields.get(name, []))


class Table:
    def __init__(self, entries):
        self.entries = entries
        self._listings = {}

    @classmethod
    def parse(cls, texts):
        entries = []
        for text in texts:
            document = yaml.load(text, yaml.CBaseLoader)
            listed = document.pop("entries", None) or ()
            entries += [Entry(fields, document) for fields in listed]
        return cls(entries)

    def listing(self, suite, family, key, test=None):
        """The listing of a test, or with no `test` that of a file's own result."""
        place = suite, family, key, test is None
        if place not in self._listings:
            winners = self.winners(suite, family, key, test)
            expect = winners[0].fields.get("expect", "skip") if winners else None
            errors = set()
            for entry in winners if expect in ("fail", "flaky") else ():
                errors.update(entry.values("error") or [""])
            self._listings[place] = Listing(expect, frozenset(errors))
        return self._listings[place]

    def winners(self, suite, family, key, test):
        matches = self.matches(suite, family, key, test)
        best = max((rank for rank, _ in matches), default=None)
        return [entry for rank, entry in matches if rank == best]

    def matches(self, suite, family, key, test):
        """Each entry that names the result, after its rank."""
        facts = {
            "platform": family.platform,
            "arch": family.arch,
            "os": "linux",
            "suite": suite,
            "backend": key.variant.split("-")[1] if key.variant else "",
            "torch": f"{family.release}.0",
            "python": f"{family.python}.0",
        }
        matches = []
        for entry in self.entries:
            ranks = list(_ranks(entry.fields, key, test, family.platform))
            if ranks and entry.applies(facts):
                matches.append((max(ranks), entry))
        return matches


def _ranks(entry, key, test, device):
    """How precisely each of an entry's selectors names a result, for those that do."""
    expect = entry.get("expect", "skip")
    parameters = {name: _as_list(entry[name]) for name in ("ops", "dtypes") if name in entry}
    for name, values in parameters.items():
        own = getattr(test, name.removesuffix("s"), "")
        if not (own and any(fnmatchcase(own, value) for value in values)):
            return
    for selector in _as_list(entry.get("tests", "*::*")):
        selector = on_device(selector, device)
        if parameters and "::" not in selector:
            selector += "::*"
        depth = _depth(selector, key, test, expect)
        if depth is not None:
            strength = _WEAKEST_FIRST.index(expect)
            yield not parameters, depth, len(parameters), "*" not in selector, strength


def on_device(selector, device):
    return selector.replace("{device}", device).replace("{DEVICE}", device.upper())


def _depth(selector, key, test, expect):
    """0 if the selector names the file's tests, 1 for the class, 2 for the test, else None."""
    file, *names = selector.split("::")
    if not fnmatchcase(key.file, file):
        return None
    if not names:
        return 3 if expect == "skip" else None if test else 0
    if not test or not fnmatchcase(test.cls, names[0] if len(names) == 2 else "*"):
        return None
    if names[-1] == "*":
        return len(names) - 1
    if fnmatchcase(test.name, names[-1]):
        return 2
    return 1 if len(names) == 1 and fnmatchcase(test.cls, names[0]) else None


def _applies(mapping, facts):
    def holds(clause):
        return all(
            any(_matches(name, facts[name], value) for value in _as_list(values))
            for name, values in clause.items()
        )

    return holds(mapping.get("when", {})) and not any(
        map(holds, _as_list(mapping.get("unless", [])))
    )


def _matches(name, fact, value):
    if name not in ("torch", "python"):
        return fnmatchcase(fact, value)
    bounds = re.findall(r"([<>!=]*)\s*([\d.]+)", value)
    return all(
        _COMPARISONS[sign](_numbers(fact)[: len(_numbers(bound))], _numbers(bound))
        for sign, bound in bounds
    )


def _numbers(version):
    return [int(part) for part in version.split(".")]


def _as_list(value):
    return value if isinstance(value, list) else [value]
