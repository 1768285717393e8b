"""From an old list's substrings and prefixes to the selectors that were meant."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from runner.importers.items import Disabled, Parameters, Pattern, Prefix, Substrings
from runner.importers.regexp import as_wildcards
from runner.model.ids import NOT_FILES, TestId
from runner.model.selectors import Selector, glob
from runner.pytorch.platforms import PLATFORMS
from runner.table.keywords import names_of

_DTYPES = (
    *("bfloat16", "bool", "complex32", "complex64", "complex128", "float16", "float32", "float64"),
    *("int8", "int16", "int32", "int64", "uint8"),
)
_DEVICES = {platform.device for platform in PLATFORMS}
_MOST_WORDS = 4


@dataclass
class Resolution:
    selectors: list[Selector]
    is_wide: bool = False
    """Whether the name is still a substring or a prefix, because no known test has it."""
    once_hidden: list[TestId] = field(default_factory=list)
    """The known tests that the source left out for this item."""


class Resolver:
    def __init__(self, known: Iterable[TestId]) -> None:
        """`known` has the ids of tests and of files."""
        known = list(known)
        self._names = {test: names_of(test) for test in known if not test.is_file}
        with_tests = {test.file for test in self._names}
        # A run knows a file that the table skips, but none of its tests.
        self._bare_files = [t for t in dict.fromkeys(known) if t.is_file and t not in with_tests]
        self._by_name: dict[str, list[TestId]] = {}
        for test in self._names:
            self._by_name.setdefault(_without_dtype(test.name), []).append(test)

    @property
    def knows_tests(self) -> bool:
        return bool(self._names or self._bare_files)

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
        hidden = list(self._names)
        for word in sorted((word.lower() for word in target.words), key=len, reverse=True):
            hidden = [test for test in hidden if word in self._names[test]]
        hidden = [test for test in hidden if glob(target.file, test.file)]
        hinted = [test for test in hidden if any(glob(hint, test.file) for hint in target.hints)]
        if meant := _meant(target, hinted) + _meant(target, hidden):
            return Resolution(list(dict.fromkeys(meant)), once_hidden=hidden)
        patterns = list(dict.fromkeys(_as_patterns(target)))
        return Resolution(patterns, any("*" in s.cls + s.name for s in patterns), hidden)

    def _resolve_prefix(self, target: Prefix) -> Resolution:
        """The prefix is a whole name if it is the whole name of a known test, class or file."""
        selector, start = target.selector, str(target)
        hidden = [test for test in (*self._names, *self._bare_files) if test.startswith(start)]
        next_characters = {test.removeprefix(start)[:1] for test in hidden}
        is_whole = not next_characters.isdisjoint(("", ":", "[", ".")) or start.endswith("]")
        if is_whole or selector.has_wildcard or start in NOT_FILES:
            return Resolution([selector], once_hidden=hidden)
        return Resolution([Selector.of(f"{start}*")], not hidden, hidden)

    def _with_parameters(self, target: Parameters) -> list[Selector]:
        """Wildcards if they can say the same as the regular expression, else the known cases."""
        file, cls, name = target.test.file, target.test.cls, target.test.name
        if patterns := as_wildcards(target.regex.pattern):
            return [Selector(file, cls, f"{name}[{pattern}]") for pattern in patterns]
        cases = [
            Selector.of(test)
            for test in self._names
            if f"::{name}[" in test and glob(file, test.file) and cls in ("", test.cls)
            if target.regex.match(test.name[len(name) + 1 : -1])
        ]
        if not cases:
            raise ValueError(
                f"no wildcard can say {target}, and no known test matches it; give a run that has "
                "those tests with --run, or their checkout with --pytorch"
            )
        return cases

    def _with_dtypes(self, target: Disabled) -> Iterator[Selector]:
        for cls in target.classes:
            longer = [t.name for t in self._by_name.get(target.test, ()) if t.cls.startswith(cls)]
            yield from (Selector("*", f"{cls}*", name) for name in (target.test, *longer))


def _without_dtype(name: str) -> str:
    """A test's name without `_dtype` or `_device_dtype`; empty if it has neither."""
    rest, _, dtype = name.rpartition("_")
    stem, _, device = rest.rpartition("_")
    return "" if dtype not in _DTYPES else stem if device in _DEVICES else rest


def _meant(target: Substrings, hits: Sequence[str]) -> list[Selector]:
    """The narrowest reading of the words that names one of `hits`, the tests that have them all."""
    *others, word = sorted(target.words, key=lambda word: not (_is_file(word) or _is_class(word)))
    tests = [Selector.of(test) for test in hits]
    for other in others:  # `TestFoo and test_x` does not mean TestFooBar, if there is a TestFoo.
        tests = [test for test in tests if test.cls == other] or tests
    readings = _readings_beside_others(word, tests) if others else _readings_alone(word, tests)
    meant = next(filter(None, readings), [])
    if any(other.lower() not in names_of(TestId(s)) for s in meant for other in others):
        return tests  # A second word is in the test's name too, which no one pattern can say.
    return meant


def _readings_alone(word: str, tests: Sequence[Selector]) -> Iterator[list[Selector]]:
    """The selectors that a single word may stand for, from the narrowest reading to the widest."""
    files = [Selector(file) for file in dict.fromkeys(test.file for test in tests)]
    # The word is the whole name of a test, of a class, or of a file.
    yield _named(word, tests)
    yield [Selector(t.file, "", word) for t in tests if t.cls == word]
    yield [whole for whole in files if f"/{whole.file}".endswith((f"/{word}.py", f"/{word}"))]
    # The word is the start of a test's name, or of a class's.
    yield [Selector(t.file, "", f"{word}*") for t in tests if t.name.startswith(word)]
    yield [Selector(t.file, "", f"{word}*") for t in tests if t.cls.startswith(word)]
    # The word is a fragment of a name, perhaps in other capitals, or else of a path.
    yield [Selector(t.file, "", f"*{word}*") for t in tests if word in t.name]
    yield _containing(word, tests)
    yield [] if word.startswith("test") else files


def _readings_beside_others(word: str, tests: list[Selector]) -> Iterator[list[Selector]]:
    """As `_readings_alone`, where other words have already chosen the tests' classes or files."""
    yield _named(word, tests)
    yield [t._replace(name=f"{word}*") for t in tests if t.name.startswith(word)]
    yield [t._replace(name=f"*{word}*") for t in tests if word in t.name]
    yield _containing(word, tests)
    yield tests


def _named(word: str, tests: Sequence[Selector]) -> list[Selector]:
    return [t._replace(name=word) for t in tests if word in (t.name, t.name.partition("[")[0])]


def _containing(word: str, tests: Sequence[Selector]) -> list[Selector]:
    lower = word.lower()
    return [test for test in tests if lower in test.name.lower() or lower in test.cls.lower()]


def _as_patterns(target: Substrings) -> Iterator[Selector]:
    """With no test to go by, each word stays a substring: of the file, the class or the name,
    whichever it looks like."""
    if len(target.words) > _MOST_WORDS:
        raise ValueError(f"'{target}' can be read in too many ways; give --run or --pytorch")
    files = [word for word in target.words if _is_file(word)]
    classes = [word for word in target.words if _is_class(word)]
    names = [word for word in target.words if word not in (*files, *classes)]
    file = f"*{files[0]}" if files and target.file == "*" else target.file
    if not all(file.endswith(word) for word in files):
        raise ValueError(f"'{target}' matches no test of {file}")
    yield from _placed(file, classes, names)
    yield from _with_a_name_as_the_file(file, classes, names)


def _with_a_name_as_the_file(
    file: str, classes: Sequence[str], names: Sequence[str]
) -> Iterator[Selector]:
    """Of several words that start with `test_`, any one may be the name of the file."""
    whole = [name for name in names if name.startswith("test_")]
    for stem in whole if len(whole) > 1 else ():
        if file == "*" or stem in file:
            rest = [name for name in names if name != stem]
            yield from _placed(f"*{stem}*" if file == "*" else file, classes, rest)


def _placed(file: str, classes: Sequence[str], names: Sequence[str]) -> Iterator[Selector]:
    for cls in (
        "*".join(["", *order, ""]) if order else "" for order in itertools.permutations(classes)
    ):
        for order in itertools.permutations(names):
            yield Selector(file, cls, _pattern(order)) if order else Selector(file, "", cls)


def _pattern(words: Sequence[str]) -> str:
    """A name that holds the words in this order. `test` is expected only at the start of a name,
    which lets the table look the pattern up in an index."""
    first = words[0]
    if not first.startswith("test"):
        return "*".join(["", *words, ""])
    return first if len(words) == 1 and first.endswith("]") else "*".join([*words, ""])


def _is_file(word: str) -> bool:
    return word.endswith(".py")


def _is_class(word: str) -> bool:
    return word[0].isupper() and "test" in word.lower() and not _is_file(word)
