"""The tests that an issue lists under `Cases:`, up to the next empty line.

torch-xpu-ops writes each as a row `category,dotted.module.Class,test`. A node id will do as well.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from runner.importers.formats.xpu_ops import OWN_TESTS
from runner.importers.items import Item, Reason, SourceList, excerpt
from runner.importers.mentions import find_mentions
from runner.model.selectors import Expect, Selector
from runner.pytorch.roots import suite_file
from runner.table.conditions import Clause

_HEADER = re.compile(r"\W*Cases\W*:\W*", re.IGNORECASE)
_ROW = re.compile(r"[\s`*~-]*\w+\s*,\s*(?P<dotted>[\w.-]*)\s*,\s*(?P<test>test.*?)[\s`~,]*")
_DOTTED = re.compile(r"(?P<module>(?:[\w-]+\.)*test_\w+)(?:\.(?P<cls>[\w.]+))?")
_DECORATION = re.compile(r"```.*|<!--.*-->")
_OUTSIDE = "is not among the rows that follow 'Cases:', which end at the first empty line"
_ON_XPU = (Clause.of({"platform": ["xpu"]}),)


class BodyLine(NamedTuple):
    """One line of an issue."""

    place: str
    text: str


def has_header(text: str) -> bool:
    return any(map(_HEADER.fullmatch, text.splitlines()))


def looks_like_it(text: str) -> bool:
    rows = filter(None, map(_ROW.fullmatch, text.splitlines()))
    return any(_DOTTED.fullmatch(row["dotted"]) for row in rows)


def read(name: str, text: str, skip_list: SourceList) -> None:
    """Read one issue, or just its rows."""
    skip_list.format = "an issue's Cases: rows"
    lines = [BodyLine(f"{name}:{number}", line) for number, line in enumerate(text.splitlines(), 1)]
    read_body(lines, Reason.of("", name), skip_list, needs_header=has_header(text))


def read_body(
    lines: Sequence[BodyLine], reason: Reason, skip_list: SourceList, *, needs_header: bool
) -> None:
    """Read one issue. Unless it `needs_header`, all of its lines are rows."""
    is_in_list = not needs_header
    is_header_bare = False  # Whether no row has followed the last header yet.
    for place, text in lines:
        line = text.strip()
        if _HEADER.fullmatch(line):
            is_in_list = is_header_bare = True
        elif not line:
            is_in_list = not needs_header
        elif is_in_list and not _DECORATION.fullmatch(line):
            is_header_bare = False
            _read_case(place, line, reason, skip_list)
        elif (row := _ROW.fullmatch(line)) and "~~" not in line:
            skip_list.drop(place, f"{row['test']} {_OUTSIDE}")
        elif is_header_bare and any(find_mentions(line)):
            skip_list.drop(place, f"'{excerpt(line)}' {_OUTSIDE}")


def _read_case(place: str, line: str, reason: Reason, skip_list: SourceList) -> None:
    row = _ROW.fullmatch(line)
    if "~~" in line:
        skip_list.remark(place, f"struck out, so left out: {row['test'] if row else excerpt(line)}")
        return
    if row and (path := _DOTTED.fullmatch(row["dotted"])):
        file = suite_file(path["module"].replace(".", "/"), [*skip_list.roots, OWN_TESTS])
        selector = Selector(file, path["cls"] or "", row["test"])
        skip_list.items.append(Item(place, selector, reason, _ON_XPU, Expect.FAIL))
        return
    mentions = list(find_mentions(line, skip_list.roots))
    if mentions and all(mention.is_sound for mention in mentions):
        for mention in mentions:
            skip_list.items.append(Item(place, mention.selector, reason, expect=Expect.FAIL))
    else:
        why = f"'{excerpt(line)}' is neither category,module.Class,test nor a node id"
        skip_list.drop(place, why)
