"""From an old list's substrings to the selectors that were meant."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from runner.importers.items import Substrings
from runner.model.ids import TestId
from runner.model.selectors import Selector, glob
from runner.table.keywords import names_of

_DTYPES = (
    *("bfloat16", "bool", "complex32", "complex64", "complex128", "float16", "float32", "float64"),
    *("int8", "int16", "int32", "int64", "uint8"),
)


@dataclass
class Resolution:
    selectors: list[Selector]
    is_assumed: bool = False
    once_hidden: list[TestId] = field(default_factory=list)
    """The known tests that the old `-k` deselected for this name."""


class Resolver:
    def __init__(self, tests: Iterable[TestId]) -> None:
        self._names = {test: names_of(test) for test in tests if not test.is_file}
        self._by_name: dict[str, list[TestId]] = {}
        for test in self._names:
            for name in _without_dtype(test.name):
                self._by_name.setdefault(name, []).append(test)

    @property
    def knows_tests(self) -> bool:
        return bool(self._names)

    def resolve(self, target: Selector | Substrings) -> Resolution:
        if isinstance(target, Selector):
            return Resolution([target, *self._with_dtypes(target)])
        hidden = list(self._names)
        for word in sorted((word.lower() for word in target.words), key=len, reverse=True):
            hidden = [test for test in hidden if word in self._names[test]]
        in_scope = [t for t in hidden if any(glob(files, t.file) for files in target.files)]
        meant = _meant(target, in_scope)
        return Resolution(meant or _assumed(target), not meant, hidden)

    def _with_dtypes(self, selector: Selector) -> list[Selector]:
        """In upstream's JSON, `test_x` also stands for `test_x_cuda_float32`."""
        if selector.file != "*" or not selector.cls.endswith("*"):
            return []
        tests = map(Selector.of, self._by_name.get(selector.name, ()))
        return [selector._replace(name=test.name) for test in tests if glob(selector.cls, test.cls)]


def _without_dtype(name: str) -> list[str]:
    rest, _, dtype = name.rpartition("_")
    return [rest, rest.rpartition("_")[0]] if dtype in _DTYPES else []


def _meant(target: Substrings, hits: Sequence[str]) -> list[Selector]:
    """Whole names if any test has one. Otherwise the word was cut short on purpose."""
    *others, word = _in_order(target.words)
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
    )
    meant = next(filter(None, readings), [])
    if any(other.lower() not in names_of(TestId(s)) for s in meant for other in others):
        return tests  # a second word is part of the name, which no one pattern can say
    return list(dict.fromkeys(meant))


def _assumed(target: Substrings) -> list[Selector]:
    """With no test to go by, what looks like a whole name is taken for one."""
    words = _in_order(target.words)
    files = [word for word in words if word.endswith(".py")]
    classes = [word for word in words if _is_class(word)]
    names = [word for word in words if word not in (*files, *classes)]
    if len(names) == 1 and names[0].startswith("test"):
        name = (
            names[0] + "*"
            if names[0].endswith("_") or names[0].count("[") > names[0].count("]")
            else names[0]
        )
    else:
        name = "*".join(["", *names, ""]).replace("*test", "test", 1) if names else ""
    cls = "*".join([*classes, ""])
    scopes = [f"*{files[0]}"] if files and target.files == ("*",) else target.files
    return [Selector(file, cls, name) if name else Selector(file, "", cls) for file in scopes]


def _is_class(word: str) -> bool:
    return word[0].isupper() and "test" in word.lower() and not word.endswith(".py")


def _in_order(words: Sequence[str]) -> list[str]:
    """Files and classes first, and a test's name last."""
    return sorted(words, key=lambda word: not (word.endswith(".py") or _is_class(word)))
