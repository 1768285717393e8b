"""A `dynamo_expected_failures` folder and its kin: one file for each test, named `Class.test`."""

import re
from pathlib import Path

from runner.importers.items import Item, Reason, SourceList
from runner.model.selectors import Expect, Selector
from runner.support.files import read_text, shown
from runner.table.conditions import Clause

_NAME = re.compile(r"(?:CPython\d+-(?P<module>\w+)-)?(?P<cls>[^.]+)\.(?P<test>[^.]+)")


def is_marker_folder(folder: Path) -> bool:
    return any(re.fullmatch(r"[^.]+\.test[^.]*", path.name) for path in folder.iterdir())


def read(folder: Path, skip_list: SourceList) -> None:
    name = folder.resolve().name
    skip_list.format = f"a {name} folder"
    # PyTorch runs the tests of its `_skips` folders, and ignores their result.
    expect = Expect.FLAKY if name.endswith("_skips") else Expect.FAIL
    when = Clause.of({"suite": ["inductor" if name.startswith("inductor") else "dynamo"]})
    skip_list.remark(
        "", "PyTorch reports these tests as skipped for as long as the checkout lists them"
    )
    for path in sorted(folder.iterdir()):
        match = _NAME.fullmatch(path.name)
        if name.startswith("compiled_autograd"):
            skip_list.leave_out(shown(path), "it only turns compiled autograd off, and is no skip")
        elif path.name.startswith((".", "README")):
            skip_list.leave_out(shown(path), "its name is not Class.test")
        elif match is None or not path.is_file() or not match["test"].startswith("test"):
            skip_list.drop(shown(path), "its name is not Class.test")
        else:
            file = f"*/{match['module']}.py" if match["module"] else "*"
            reason = Reason.of(read_text(path).text, name)
            selector = Selector(file, match["cls"], match["test"])
            skip_list.items.append(Item(shown(path), selector, reason, (when,), expect))
