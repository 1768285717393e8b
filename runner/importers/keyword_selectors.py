"""The selectors for words that an old list gave to `-k`, which matches them anywhere in an id.

If tests with those words are known, the words are taken in their narrowest *reading* that names
one: as a whole name before the start of a name, and that before a fragment. If none are known, each
word stays a substring.
"""

import itertools
from collections.abc import Iterator, Sequence

from runner.importers.items import Substrings
from runner.model.ids import TestId
from runner.model.selectors import Selector
from runner.table.keywords import names_of

_MOST_WORDS = 4


def narrowest_selectors(target: Substrings, hits: Sequence[str]) -> list[Selector]:
    """The narrowest reading of the words that names one of `hits`, the tests that have them all."""
    # The words that look like a file or a class come first, so the last is most like a test's name.
    *others, word = sorted(target.words, key=lambda word: not (_is_file(word) or _is_class(word)))
    tests = [Selector.of(test) for test in hits]
    for other in others:  # `TestFoo and test_x` does not mean TestFooBar, if there is a TestFoo.
        tests = [test for test in tests if test.cls == other] or tests
    readings = _readings_beside_others(word, tests) if others else _readings_alone(word, tests)
    narrowest = next(filter(None, readings), [])
    for selector in narrowest:
        if not all(other.lower() in names_of(TestId(selector)) for other in others):
            return tests  # A second word is in the test's name too, which no one pattern can say.
    return narrowest


def _readings_alone(word: str, tests: Sequence[Selector]) -> Iterator[list[Selector]]:
    """The selectors that a single word may stand for, from the narrowest reading to the widest."""
    files = [Selector(file) for file in dict.fromkeys(test.file for test in tests)]
    # The word is the whole name of a test, of a class, or of a file.
    yield _named(word, tests)
    yield [Selector(test.file, "", word) for test in tests if test.cls == word]
    yield [whole for whole in files if f"/{whole.file}".endswith((f"/{word}.py", f"/{word}"))]
    # The word is the start of a test's name, or of a class's.
    yield [Selector(test.file, "", f"{word}*") for test in tests if test.name.startswith(word)]
    yield [Selector(test.file, "", f"{word}*") for test in tests if test.cls.startswith(word)]
    # The word is a fragment of a name, perhaps in other capitals, or else of a path.
    yield [Selector(test.file, "", f"*{word}*") for test in tests if word in test.name]
    yield _containing(word, tests)
    yield [] if word.startswith("test") else files


def _readings_beside_others(word: str, tests: list[Selector]) -> Iterator[list[Selector]]:
    """As `_readings_alone`, where other words have already chosen the tests' classes or files."""
    yield _named(word, tests)
    yield [test._replace(name=f"{word}*") for test in tests if test.name.startswith(word)]
    yield [test._replace(name=f"*{word}*") for test in tests if word in test.name]
    yield _containing(word, tests)
    yield tests


def _named(word: str, tests: Sequence[Selector]) -> list[Selector]:
    """The tests whose name is the word, with or without their parameters."""
    named = [test for test in tests if word in (test.name, test.name.partition("[")[0])]
    return [test._replace(name=word) for test in named]


def _containing(word: str, tests: Sequence[Selector]) -> list[Selector]:
    lower = word.lower()
    return [test for test in tests if lower in test.name.lower() or lower in test.cls.lower()]


def substring_selectors(target: Substrings) -> Iterator[Selector]:
    """Each word as a substring of the file, the class or the name, whichever it looks like."""
    if len(target.words) > _MOST_WORDS:
        raise ValueError(f"'{target}' can be read in too many ways; give --run or --pytorch")
    files = [word for word in target.words if _is_file(word)]
    classes = [word for word in target.words if _is_class(word)]
    names = [word for word in target.words if word not in (*files, *classes)]
    file = f"*{files[0]}" if files and target.file == "*" else target.file
    if not all(file.endswith(word) for word in files):
        raise ValueError(f"'{target}' matches no test of {file}")
    yield from _in_every_order(file, classes, names)

    # Of several words that start with `test_`, any one may be the name of the file.
    stems = [name for name in names if name.startswith("test_")]
    if len(stems) < 2:
        return
    for stem in stems:
        other_names = [name for name in names if name != stem]
        if file == "*":
            yield from _in_every_order(f"*{stem}*", classes, other_names)
        elif stem in file:
            yield from _in_every_order(file, classes, other_names)


def _in_every_order(file: str, classes: Sequence[str], names: Sequence[str]) -> Iterator[Selector]:
    """`-k` finds its words in any order, and a wildcard pattern only in one."""
    for class_words in itertools.permutations(classes):
        cls = _anywhere(class_words) if class_words else ""
        if not names:
            yield Selector(file, "", cls)
            continue
        for name_words in itertools.permutations(names):
            yield Selector(file, cls, _name_pattern(name_words))


def _name_pattern(words: Sequence[str]) -> str:
    """A pattern for a name that holds the words in this order.

    `test` is expected only at the start of a name, which lets the table's index look it up.
    """
    if not words[0].startswith("test"):
        return _anywhere(words)
    is_whole_name = len(words) == 1 and words[0].endswith("]")
    return words[0] if is_whole_name else f"{'*'.join(words)}*"


def _anywhere(words: Sequence[str]) -> str:
    return f"*{'*'.join(words)}*"


def _is_file(word: str) -> bool:
    return word.endswith(".py")


def _is_class(word: str) -> bool:
    return word[0].isupper() and "test" in word.lower() and not _is_file(word)
