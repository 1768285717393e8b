"""What makes a test the same test in another process."""

from __future__ import annotations

import hashlib
import inspect
from collections import Counter
from enum import Enum

import pytest

from ..model.ids import TestId, collected_id
from .parameters import operator_and_dtype


def raw_id(file: str, item: pytest.Item) -> TestId:
    return TestId(f"{file}::{item.nodeid.partition('::')[2]}")


def stable_ids(file: str, items: list[pytest.Item]) -> dict[pytest.Item, TestId]:
    """An id for each test that is unique, and the same in every process, with its operator."""
    ids = dict.fromkeys(items, TestId(file))
    seen: Counter[str] = Counter()
    for item in _twins_in_source_order(items):
        test_id: str = raw_id(file, item).without_addresses()
        if not test_id.isascii():
            test_id = test_id.encode(errors="backslashreplace").decode()
        seen[test_id] += 1
        unique = test_id if seen[test_id] == 1 else f"{test_id}[#{seen[test_id]}]"
        ids[item] = collected_id(unique, *operator_and_dtype(item))
    return ids


def _twins_in_source_order(items: list[pytest.Item]) -> list[pytest.Item]:
    """unittest sorts tests by name, and so those that differ only in an address by chance."""
    positions: dict[type, dict[str, int]] = {}

    def position(item: pytest.Item) -> int:
        cls = getattr(item, "cls", None)
        if cls is None or " at 0x" not in item.name:
            return 0
        if cls not in positions:
            names = (name for base in cls.__mro__ for name in vars(base))
            positions[cls] = {name: number for number, name in enumerate(names)}
        return positions[cls].get(item.name, 0)

    return sorted(items, key=position)


def case_of(item: pytest.Item) -> str:
    """A digest of a test's parameters, since its name may give only their position in a set."""
    values = list(getattr(getattr(item, "callspec", None), "params", {}).values())
    function = getattr(item, "function", None)
    for _ in range(100):  # PyTorch's `parametrize` passes them as a default, under decorators
        values += getattr(function, "__defaults__", None) or ()
        function = getattr(function, "__wrapped__", None)
    return hashlib.sha256(ascii(_outline(values, depth=5)).encode()).hexdigest()[:12]


def _outline(value: object, depth: int) -> object:
    """What of a value is the same in every process."""
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, (list, tuple)):
        return [_outline(part, depth - 1) for part in value[:50]] if depth else None
    if isinstance(value, (int, float, str, Enum)) or type(value).__name__ == "dtype":
        return str(value)
    attributes = (inspect.getattr_static(value, name, None) for name in ("name", "__name__"))
    names = [value.__name__] if inspect.isroutine(value) or inspect.isclass(value) else attributes
    return type(value).__name__, [name for name in names if isinstance(name, str)]
