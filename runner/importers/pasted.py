"""Node ids as people paste them from issues and logs, with whatever stands around them."""

import re

from runner.importers.items import Item, SourceList
from runner.model.ids import TestId, file_name
from runner.model.selectors import Selector

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_BRACKETS = r"\[(?:[^\[\]\n]|\[[^\[\]\n]*\])*\]"
_NAME = rf"\w(?:{_BRACKETS}|<[^<>\n]*>|\([^()\n]*\)|,(?![\w/]+\.py::)|[^\s\[\]<>(),'\"`|])*"
_NODE_ID = re.compile(rf"(?<![\w./\\-])(?P<path>[\w./\\-]+\.py)::(?P<rest>{_NAME})")
_UNITTEST = re.compile(r"\b(?P<test>test\w*) \((?:\w+\.)+?(?P<cls>\w+)(?:\.(?P=test))?\)")
_MESSAGE = re.compile(r"\s+-\s+(.+)")


def looks_like_it(text: str) -> bool:
    return any(_NODE_ID.search(line) or _UNITTEST.search(line) for line in _lines(text))


def read(name: str, text: str, found: SourceList) -> None:
    found.format = "pasted node ids"
    for number, line in enumerate(_lines(text), 1):
        place, reason = f"{name}:{number}", f"Imported from {name}"
        matches = list(_NODE_ID.finditer(line)) if ".py::" in line else []
        for match in matches:
            _add(match, place, reason, found)
        for match in () if matches else (matches := list(_UNITTEST.finditer(line))):
            found.items.append(Item(place, Selector("*", match["cls"], match["test"]), reason))
        if not matches and re.search(r"\btest_\w|::", line):
            found.drop(place, f"no whole node id in '{line.strip()[:100]}'")


def _lines(text: str) -> list[str]:
    return _COLOUR.sub("", text).splitlines()


def _add(match: "re.Match[str]", place: str, reason: str, found: SourceList) -> None:
    """An id that is cut short would name more tests than were meant, so it is left out."""
    rest, line = match["rest"], match.string
    if rest.endswith(("::", "...", "\u2026")) or line.startswith("[", match.end()):
        found.drop(place, f"{match[0]} is cut short")
    elif "~~" in rest:
        found.drop(place, f"{match[0].rstrip('~')} is struck out")
    else:
        rest = rest.rstrip(".,;:").removesuffix("**")
        selector = Selector.of(TestId(f"{_under_test(match['path'])}::{rest}").without_addresses())
        message = _MESSAGE.match(line, match.end())
        error = message[1].strip() if message and ".py::" not in message[1] else ""
        found.items.append(Item(place, selector, error or reason))


def _under_test(path: str) -> str:
    """The part after the checkout's `test/`, wherever that was. Some tests are in a `test/` too."""
    path = "/" + path.replace("\\", "/")
    if not re.match(r"/(distributed|cpp_extensions)/", path):
        path = re.sub(r"^.*/pytorch/test/|^.*?/test/", "/", path, count=1)
    return file_name(path[1:])
