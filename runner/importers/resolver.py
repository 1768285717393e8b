"""From an old list's substrings and prefixes to the selectors that were meant."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from runner.importers.items import Disabled, Parameters, Pattern, Prefix, Substrings
from runner.importers.keyword_selectors import narrowest_selectors, substring_selectors
from runner.importers.regexp import as_wildcards
from runner.model.ids import NOT_FILES, TestId
from runner.model.selectors import Selector, any_glob, glob
from runner.pytorch.platforms import PLATFORMS
from runner.table.keywords import names_of

# The endings that upstream ignores when it looks a test up in its JSON.
_DTYPES = (
    *("bfloat16", "bool", "complex32", "complex64", "complex128", "float16", "float32", "float64"),
    *("int8", "int16", "int32", "int64", "uint8"),
)
_DEVICES = {platform.device for platform in PLATFORMS}


@dataclass
class Resolution:
    """The selectors for one item."""

    selectors: list[Selector]
    is_wide: bool = False
    """Whether the name is still a substring or a prefix, because no known test has it."""
    once_hidden: list[TestId] = field(default_factory=list)
    """The known tests that the source left out for this item."""


class Resolver:
    def __init__(self, known: Iterable[TestId]) -> None:
        """`known` has the ids of tests and of files."""
        known = list(dict.fromkeys(known))
        self._tests = {test: names_of(test) for test in known if not test.is_file}
        """Each test, with the text in which `-k` looks for words."""
        with_tests = {test.file for test in self._tests}
        self._bare_files = [file for file in known if file.is_file and file not in with_tests]
        """A run knows a file that the table skips, but none of its tests."""
        self._by_stem: dict[str, list[TestId]] = {}
        for test in self._tests:
            self._by_stem.setdefault(_without_dtype(test.name), []).append(test)

    @property
    def knows_tests(self) -> bool:
        return bool(self._tests or self._bare_files)

    def resolve(self, target: Pattern) -> Resolution:
        """Raises ValueError if no selector can be given."""
        if isinstance(target, Disabled):
            return Resolution(list(self._with_dtypes(target)))
        if isinstance(target, Prefix):
            return self._resolve_prefix(target)
        if isinstance(target, Parameters):
            return Resolution(self._with_parameters(target))
        if isinstance(target, Substrings):
            return self._resolve_substrings(target)
        return Resolution([target])

    def _resolve_substrings(self, target: Substrings) -> Resolution:
        hidden = list(self._tests)
        # The longest word leaves the fewest tests to search for the others.
        for word in sorted((word.lower() for word in target.words), key=len, reverse=True):
            hidden = [test for test in hidden if word in self._tests[test]]
        hidden = [test for test in hidden if glob(target.file, test.file)]
        hinted = [test for test in hidden if any_glob(target.hints, test.file)]
        meant = narrowest_selectors(target, hinted) + narrowest_selectors(target, hidden)
        if meant:
            return Resolution(list(dict.fromkeys(meant)), once_hidden=hidden)
        patterns = list(dict.fromkeys(substring_selectors(target)))
        is_wide = any("*" in pattern.cls + pattern.name for pattern in patterns)
        return Resolution(patterns, is_wide, once_hidden=hidden)

    def _resolve_prefix(self, target: Prefix) -> Resolution:
        """The prefix is a whole name if it is the whole name of a known test, class or file."""
        selector, start = target.selector, str(target)
        hidden = [test for test in (*self._tests, *self._bare_files) if test.startswith(start)]
        next_characters = {test.removeprefix(start)[:1] for test in hidden}
        is_whole = not next_characters.isdisjoint(("", ":", "[", ".")) or start.endswith("]")
        if is_whole or selector.has_wildcard or start in NOT_FILES:
            return Resolution([selector], once_hidden=hidden)
        return Resolution([Selector.of(f"{start}*")], is_wide=not hidden, once_hidden=hidden)

    def _with_parameters(self, target: Parameters) -> list[Selector]:
        """Wildcards if they can say the same as the regular expression, else the known cases."""
        file, cls, name = target.test.segments
        if patterns := as_wildcards(target.regex.pattern):
            return [Selector(file, cls, f"{name}[{pattern}]") for pattern in patterns]
        cases = []
        for test in self._tests:
            if f"::{name}[" in test and glob(file, test.file) and cls in ("", test.cls):
                parameters = test.name[len(name) + 1 : -1]
                if target.regex.match(parameters):
                    cases.append(Selector.of(test))
        if not cases:
            raise ValueError(
                f"no wildcard can say {target}, and no known test matches it; give a run that has "
                "those tests with --run, or their checkout with --pytorch"
            )
        return cases

    def _with_dtypes(self, target: Disabled) -> Iterator[Selector]:
        """The test's own name, and each known name that has a dtype after it."""
        for cls in target.classes:
            yield Selector("*", f"{cls}*", target.test)
            for test in self._by_stem.get(target.test, ()):
                if test.cls.startswith(cls):
                    yield Selector("*", f"{cls}*", test.name)


def _without_dtype(name: str) -> str:
    """A test's name without `_dtype` or `_device_dtype`; empty if it has neither."""
    rest, _, dtype = name.rpartition("_")
    if dtype not in _DTYPES:
        return ""
    stem, _, device = rest.rpartition("_")
    return stem if device in _DEVICES else rest
