"""Running tests as if their skip decorators were absent.

`probe --decorators` runs a copy of the sources in which `mark` stands in each decorator's place.
"""

from __future__ import annotations

import contextlib
import importlib.abc
import importlib.machinery
from collections.abc import Callable, Sequence
from pathlib import Path
from types import CodeType, ModuleType
from typing import TypeVar

T = TypeVar("T")

_PREFIX = "_torchgate_site_"


def mark(*sites: int) -> Callable[[T], T]:
    """Note on a test or class which decorators it had. `functools.wraps` copies the note."""

    def decorate(target: T) -> T:
        for site in sites:
            with contextlib.suppress(AttributeError):
                setattr(target, f"{_PREFIX}{site}", True)
        return target

    return decorate


def sites_of(item: object) -> list[int]:
    """The numbers of the skip decorators that a collected test or its class had."""
    function, cls = getattr(item, "function", None), getattr(item, "cls", None)
    attributes: set[str] = set()
    for owner in (function, *getattr(cls, "__mro__", ())):
        attributes.update(getattr(owner, "__dict__", ()))
    marks = [name for name in attributes if name.startswith(_PREFIX)]
    return sorted(int(name.removeprefix(_PREFIX)) for name in marks)


class Overlay(importlib.abc.MetaPathFinder):
    """Loads some of torch's modules from a folder, where each file has its module's dotted name."""

    def __init__(self, folder: Path) -> None:
        self._sources = {path.stem: path for path in folder.glob("*.py")}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in self._sources:
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin, self._sources[name])
        return spec


class _Loader(importlib.machinery.SourceFileLoader):
    """Loads another source under the module's own path, and neither reads nor writes bytecode."""

    def __init__(self, name: str, path: str, source: Path) -> None:
        super().__init__(name, path)
        self._source = source

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._source.read_bytes(), self.path, "exec", dont_inherit=True)
