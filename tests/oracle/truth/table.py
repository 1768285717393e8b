"""Reading the table's YAML as docs/table.md describes it, and judging one attempt by it."""

import operator
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

import yaml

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


@dataclass(frozen=True)
class Listing:
    """What the table expects of one result. An empty error names every failure."""

    expect: str | None = None
    errors: frozenset[str] = frozenset()

    def status_of_pass(self):
        return "xpass" if self.expect == "fail" else "passed"

    def status_of_failure(self, message):
        is_named = any(error in message for error in self.errors)
        return {"fail": "xfail", "flaky": "flaky"}[self.expect] if is_named else "regression"

    def status_of_death(self, message, *, of_file=False):
        """A test's crash or hang is excused only by a `flaky` entry whose `error` names it."""
        is_named = any(error in message for error in self.errors if error or of_file)
        return "flaky" if self.expect == "flaky" and is_named else "regression"


class Table:
    def __init__(self, folder):
        self.text = {path.name: path.read_text() for path in sorted(folder.glob("*.yaml"))}
        self._entries = []
        for text in self.text.values():
            document = yaml.load(text, yaml.CBaseLoader)
            for entry in document.get("entries") or ():
                self._entries.append((document, entry))

    def listing(self, world, key, test=None):
        """The listing of a test, or with no `test` that of a file's own result."""
        facts = {
            "platform": "cpu",
            "arch": "x86_64",
            "os": "linux",
            "suite": world.suite,
            "backend": key.variant.split("-")[1] if key.variant else "",
            "torch": f"{world.build.release}.0",
            "python": f"{world.build.python}.0",
        }
        matches = [
            (rank, entry)
            for document, entry in self._entries
            if _applies(document, facts) and _applies(entry, facts)
            for rank in _ranks(entry, key, test)
        ]
        best = max((rank for rank, _ in matches), default=None)
        winners = [entry for rank, entry in matches if rank == best]
        if not winners:
            return Listing()
        expect = winners[0].get("expect", "skip")
        errors = (error for entry in winners for error in _as_list(entry.get("error", "")))
        return Listing(expect, frozenset(errors if expect in ("fail", "flaky") else ()))

    def skips(self, world, key, test=None):
        return self.listing(world, key, test).expect == "skip"


def _ranks(entry, key, test):
    """How precisely each of an entry's selectors names a result, for those that do."""
    expect = entry.get("expect", "skip")
    parameters = {name: _as_list(entry[name]) for name in ("ops", "dtypes") if name in entry}
    if any(not test or getattr(test, name[:-1]) not in v for name, v in parameters.items()):
        return
    for selector in _as_list(entry.get("tests", "*::*")):
        selector = selector.replace("{device}", "cpu").replace("{DEVICE}", "CPU")
        if parameters and "::" not in selector:
            selector += "::*"
        depth = _depth(selector, key, test, expect)
        if depth is not None:
            strength = _WEAKEST_FIRST.index(expect)
            yield not parameters, depth, len(parameters), "*" not in selector, strength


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
