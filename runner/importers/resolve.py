"""From an old list's substrings and prefixes to the selectors that were meant."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from runner.importers.items import Disabled, Pattern, Prefix, Substrings
from runner.model.ids import TestId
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
    is_assumed: bool = False
    once_hidden: list[TestId] = field(default_factory=list)
    """The known tests that the source left out for this item."""


class Resolver:
    def __init__(self, tests: Iterable[TestId]) -> None:
        self._names = {test: names_of(test) for test in tests if not test.is_file}
        self._by_name: dict[str, list[TestId]] = {}
        for test in self._names:
            self._by_name.setdefault(_without_dtype(test.name), []).append(test)

    @property
    def knows_tests(self) -> bool:
        return bool(self._names)

    def resolve(self, target: Pattern) -> Resolution:
        """Raises ValueError if no selector can be given."""
        if isinstance(target, Selector):
            return Resolution([target])
        if isinstance(target, Disabled):
            return Resolution(list(self._with_dtypes(target)))
        if isinstance(target, Prefix):
            return self._resolve_prefix(target)
        hidden = list(self._names)
        for word in sorted((word.lower() for word in target.words), key=len, reverse=True):
            hidden = [test for test in hidden if word in self._names[test]]
        hidden = [test for test in hidden if glob(target.file, test.file)]
        hinted = [test for test in hidden if any(glob(hint, test.file) for hint in target.hints)]
        meant = list(dict.fromkeys(_meant(target, hinted) + _meant(target, hidden)))
        return Resolution(meant or list(dict.fromkeys(_assumed(target))), not meant, hidden)

    def _resolve_prefix(self, target: Prefix) -> Resolution:
        selector, start = target.selector, str(target)
        hidden = [test for test in self._names if test.startswith(start)]
        ends = {test.removeprefix(start)[:1] for test in hidden}
        if selector.has_wildcard or not ends.isdisjoint(("", ":", "[", ".")):
            return Resolution([selector], once_hidden=hidden)
        if start.endswith("_") or (hidden and selector.name):
            return Resolution([Selector.of(f"{start}*")], once_hidden=hidden)
        return Resolution([selector], True, hidden)

    def _with_dtypes(self, target: Disabled) -> Iterator[Selector]:
        for cls in target.classes:
            longer = [t.name for t in self._by_name.get(target.test, ()) if t.cls.startswith(cls)]
            yield from (Selector("*", f"{cls}*", name) for name in (target.test, *longer))


def _without_dtype(name: str) -> str:
    """A test's name less `_dtype` or `_device_dtype`; empty if it has neither."""
    rest, _, dtype = name.rpartition("_")
    stem, _, device = rest.rpartition("_")
    return "" if dtype not in _DTYPES else stem if device in _DEVICES else rest


def _meant(target: Substrings, hits: Sequence[str]) -> list[Selector]:
    """Whole names if any test has one. Otherwise the word was cut short on purpose."""
    *others, word = sorted(target.words, key=lambda word: not (_is_file(word) or _is_class(word)))
    tests = [Selector.of(test) for test in hits]
    for other in others:  # `TestFoo and test_x` does not mean TestFooBar, if there is a TestFoo
        tests = [test for test in tests if test.cls == other] or tests

    def in_class(test: Selector, name: str) -> Selector:
        return Selector(test.file, test.cls if others else "", name)

    lower = word.lower()
    readings = (
        [t._replace(name=word) for t in tests if word in (t.name, t.name.partition("[")[0])],
        [Selector(t.file, "", word) for t in tests if t.cls == word and not others],
        [
            Selector(t.file)
            for t in tests
            if f"/{t.file}".endswith((f"/{word}.py", f"/{word}")) and not others
        ],
        [in_class(t, f"{word}*") for t in tests if t.name.startswith(word)],
        [Selector(t.file, "", f"{word}*") for t in tests if t.cls.startswith(word) and not others],
        [in_class(t, f"*{word}*") for t in tests if word in t.name],
        [t for t in tests if lower in t.name.lower() or lower in t.cls.lower()],
        tests if others else [Selector(t.file) for t in tests if not word.startswith("test")],
    )
    meant = next(filter(None, readings), [])
    if any(other.lower() not in names_of(TestId(s)) for s in meant for other in others):
        return tests  # a second word is part of the name, which no one pattern can say
    return meant


def _assumed(target: Substrings) -> Iterator[Selector]:
    """With no test to go by, each word is put where it looks as if it belongs."""
    if len(target.words) > _MOST_WORDS:
        raise ValueError(f"'{target}' can be read in too many ways; give --run or --pytorch")
    files = [word for word in target.words if _is_file(word)]
    classes = [word for word in target.words if _is_class(word)]
    names = [word for word in target.words if word not in (*files, *classes)]
    file = f"*{files[0]}" if files and target.file == "*" else target.file
    if not all(file.endswith(word) for word in files):
        raise ValueError(f"'{target}' matches no test of {file}")
    yield from _placed(file, classes, names)
    whole = [name for name in names if name.startswith("test_")]
    for stem in whole if len(whole) > 1 else ():  # one of them may be the file's name
        if file == "*" or stem in file:
            rest = [name for name in names if name != stem]
            yield from _placed(f"*{stem}*" if file == "*" else file, classes, rest)


def _placed(file: str, classes: Sequence[str], names: Sequence[str]) -> Iterator[Selector]:
    for cls in ("*".join([*order, ""]) for order in itertools.permutations(classes)):
        for order in itertools.permutations(names):
            yield Selector(file, cls, _pattern(order)) if order else Selector(file, "", cls)


def _pattern(words: Sequence[str]) -> str:
    first = words[0]
    is_cut = first.endswith("_") or first.count("[") > first.count("]")
    if not first.startswith("test"):
        return "*".join(["", *words, ""])
    return first if len(words) == 1 and not is_cut else "*".join([*words, ""])


def _is_file(word: str) -> bool:
    return word.endswith(".py")


def _is_class(word: str) -> bool:
    return word[0].isupper() and "test" in word.lower() and not _is_file(word)
