"""The `category,dotted.module.Class,test` rows under `Cases:` in torch-xpu-ops' issues."""

import re

from runner.importers.items import Item, Reason, SourceList
from runner.importers.xpu_ops import OWN_TESTS
from runner.model.selectors import Expect, Selector
from runner.pytorch.roots import suite_file
from runner.table.conditions import Clause

_HEADER = re.compile(r"\W*Cases\W*:\W*")
_ROW = re.compile(r"[\s`*~-]*\w+ *, *(?P<dotted>[\w.-]*) *, *(?P<test>test.*?)[\s`~]*")
_DOTTED = re.compile(r"(?P<module>(?:[\w-]+\.)*test_\w+)(?:\.(?P<cls>[\w.]+))?")
_ON_XPU = (Clause.of({"platform": ["xpu"]}),)


def looks_like_it(text: str) -> bool:
    rows = filter(None, map(_ROW.fullmatch, text.splitlines()))
    return any(_DOTTED.fullmatch(row["dotted"]) for row in rows)


def read(name: str, text: str, found: SourceList) -> None:
    found.format = "an issue's Cases: rows"
    lines = text.splitlines()
    has_header = any(map(_HEADER.fullmatch, lines))
    is_live = not has_header
    for number, line in enumerate(map(str.strip, lines), 1):
        place, row = f"{name}:{number}", _ROW.fullmatch(line)
        if _HEADER.fullmatch(line) or not line:
            is_live = bool(line) or not has_header
        elif row and "~~" in line:
            found.remark(place, f"struck out, so left out: {row['test']}")
        elif row and not is_live:
            found.drop(place, f"{row['test']} is not among the rows that follow 'Cases:'")
        elif row and (path := _DOTTED.fullmatch(row["dotted"])):
            file = suite_file(path["module"].replace(".", "/"), [*found.roots, OWN_TESTS])
            selector = Selector(file, path["cls"] or "", row["test"])
            found.items.append(Item(place, selector, Reason.of("", name), _ON_XPU, Expect.FAIL))
        elif is_live and not line.startswith("```"):
            found.drop(place, f"'{line[:100]}' is not category,module.Class,test")
