"""What makes a test the same test in another process."""

from __future__ import annotations

import functools
import hashlib
import inspect
import itertools
import os
from collections import Counter
from collections.abc import Sequence
from enum import Enum

import pytest

from ..model.ids import TestId, collected_id
from ..model.selector_index import Index, index_of
from ..model.selectors import Expect
from ..secrets.text import Secrets, literal_phrases
from .parameters import functions_of, operator_and_dtype

_VARIABLES = dict(os.environ)  # A test file may change them as it is imported.


def raw_id(file: str, item: pytest.Item) -> TestId:
    return TestId(f"{file}::{item.nodeid.partition('::')[2]}")


def stable_ids(
    file: str, items: list[pytest.Item], selectors: Sequence[str] = ()
) -> dict[pytest.Item, TestId]:
    """An id for each test that is unique, and the same in every process, with its operator.

    The id holds no secret, and still matches those of `selectors` that the test's name matches.
    """
    masks = _IdMasks(file, selectors)
    ids = dict.fromkeys(items, TestId(file))
    seen: Counter[str] = Counter()
    for item in _twins_in_source_order(items):
        test_id: str = masks.apply(raw_id(file, item).without_addresses(), item)
        if not test_id.isascii():
            test_id = test_id.encode(errors="backslashreplace").decode()
        seen[test_id] += 1
        unique = test_id if seen[test_id] == 1 else f"{test_id}[#{seen[test_id]}]"
        ids[item] = collected_id(unique, *operator_and_dtype(item))
    return ids


class _IdMasks:
    def __init__(self, file: str, selectors: Sequence[str]) -> None:
        self._secrets, self._selectors = Secrets.of(_VARIABLES, public=[file]), selectors

    def apply(self, test: TestId, item: pytest.Item) -> TestId:
        """A value that the test's source spells out, such as `float16`, is no secret."""
        if not self._secrets.occur_in(test):
            return test
        source = ""
        if item.path.is_file():
            source = item.path.read_text(encoding="utf-8", errors="replace")
        secrets = Secrets.of(_VARIABLES, public=[test.file, source])
        return secrets.keeping(literal_phrases(self._index.matches(test))).masked_id(test)

    @functools.cached_property
    def _index(self) -> Index[str]:
        return index_of(self._selectors, Expect.FAIL)


def _twins_in_source_order(items: list[pytest.Item]) -> list[pytest.Item]:
    """The items, with those whose names differ only in a memory address in source order.

    unittest sorts tests by name, which would order such twins differently in every process.
    """
    positions: dict[type, dict[str, int]] = {}

    def position(item: pytest.Item) -> int:
        cls = getattr(item, "cls", None)
        if cls is None or " at 0x" not in item.name:
            return 0
        if cls not in positions:
            names = itertools.chain.from_iterable(map(vars, cls.__mro__))
            positions[cls] = {name: number for number, name in enumerate(names)}
        return positions[cls].get(item.name, 0)

    return sorted(items, key=position)


def case_of(item: pytest.Item) -> str:
    """A digest of a test's parameters.

    A name such as `test_x_3` may stand for other parameters in the next process, if they come from
    a set.
    """
    values = list(getattr(getattr(item, "callspec", None), "params", {}).values())
    # PyTorch's `parametrize` passes the parameters as a default argument, under any decorators.
    for function in functions_of(item):
        values += getattr(function, "__defaults__", None) or ()
    return hashlib.sha256(ascii(_outline(values, depth=5)).encode()).hexdigest()[:12]


def _outline(value: object, depth: int) -> object:
    """The part of a value that is the same in every process."""
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, (list, tuple)):
        return [_outline(part, depth - 1) for part in value[:50]] if depth else None
    if isinstance(value, (int, float, str, Enum)) or type(value).__name__ == "dtype":
        return str(value)
    if inspect.isroutine(value) or inspect.isclass(value):
        names = [value.__name__]
    else:
        names = [inspect.getattr_static(value, name, None) for name in ("name", "__name__")]
    return type(value).__name__, [name for name in names if isinstance(name, str)]
