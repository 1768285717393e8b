"""Node ids as people paste them from issues and logs, with whatever stands around them."""

import re
from collections.abc import Iterator

from runner.plugin.selectors import Selector, without_addresses
from runner.pytorch.names import file_name
from runner.upkeep.importers.items import Found, Item

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_BRACKETS = r"\[(?:[^\[\]\n]|\[[^\[\]\n]*\])*\]"
_NAME = rf"\w(?:[\w.+-]|::|<[^<>\n]*>|\([^()\n]*\))*(?<![.-])(?:{_BRACKETS})?"
_NODE_ID = re.compile(rf"(?<![\w./\\-])(?P<path>[\w./\\-]+\.py)::(?P<rest>{_NAME})")
_UNITTEST = re.compile(r"\b(?P<test>test\w*) \((?:\w+\.)+?(?P<cls>\w+)(?:\.(?P=test))?\)")
_MESSAGE = re.compile(r"\s+-\s+(.+)")


def looks_like_it(text: str) -> bool:
    return any(_ids_in(line) for line in _lines(text))


def read(name: str, text: str, found: Found) -> None:
    found.format = "pasted node ids"
    for number, line in enumerate(_lines(text), 1):
        ids = _ids_in(line)
        for selector, message in ids:
            found.items.append(
                Item(f"{name}:{number}", selector, message or f"Imported from {name}")
            )
        if not ids and re.search(r"\btest_\w|::", line):
            found.drop(f"{name}:{number}", f"no whole node id in '{line.strip()[:100]}'")


def _lines(text: str) -> Iterator[str]:
    return iter(_COLOUR.sub("", text).splitlines())


def _ids_in(line: str) -> list[tuple[Selector, str]]:
    """Each id in a line, with the error that follows it, if any."""
    ids = []
    for match in _NODE_ID.finditer(line) if ".py::" in line else ():
        message = _MESSAGE.match(line, match.end())
        selector = Selector.of(without_addresses(f"{_under_test(match['path'])}::{match['rest']}"))
        ids.append((selector, message[1].strip() if message and ".py::" not in message[1] else ""))
    return ids or [(Selector("*", m["cls"], m["test"]), "") for m in _UNITTEST.finditer(line)]


def _under_test(path: str) -> str:
    """The part after the checkout's `test/`, wherever that was. Some tests are in a `test/` too."""
    path = "/" + path.replace("\\", "/")
    if not re.match(r"/(distributed|cpp_extensions)/", path):
        path = re.sub(r"^.*/pytorch/test/|^.*?/test/", "/", path, count=1)
    return file_name(path[1:])
