import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.model.selectors import Selector
from runner.support.errors import UserError
from runner.table.editor import Edits
from runner.table.loader import load_table
from runner.table.model import EntryFields
from tests.support import ROOT

TABLE = """\
# top
version: 1
entries:
- reason: |
    # not a comment
    two lines
  # inside
  tests:
  - a.py   # beside a
  # above b
  - b.py

-
  reason: flow
  tests: [c.py, "d.py", e.py]  # beside the list
- {reason: all in one, tests: f.py}
  # trailing
when: {os: linux}  # last
"""
NEW = "- reason: new\n  expect: skip\n  tests:\n    - n.py\n"


def edit(path, data, remove="", add=False):
    path.write_bytes(data)
    edits = Edits()
    for rule in load_table([path]).rules:
        if rule.selector.file[0] in remove:
            edits.remove(rule)
    if add:
        edits.add(path, EntryFields("new"), [Selector("n.py")])
    for change in edits.changes():
        change.write()
    return path.read_bytes()


@pytest.mark.parametrize(
    ("remove", "gone"),
    [
        ("a", ["- a.py   "]),
        (
            "ab",
            [
                "- reason: |\n    # not a comment\n    two lines\n",
                "tests:\n  - a.py   ",
                "  - b.py\n",
            ],
        ),
        ("c", ["c.py, "]),
        ("de", [', "d.py", e.py']),
        ("ce", ["c.py, ", ", e.py"]),
        ("cde", ["-\n  reason: flow\n", 'tests: [c.py, "d.py", e.py]  ']),
        ("f", ["- {reason: all in one, tests: f.py}\n"]),
    ],
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_removing_leaves_the_rest_byte_for_byte(tmp_path, remove, gone, encoding, newline):
    expected = TABLE
    for text in gone:
        expected = expected.replace(text, "")
    before, after = (text.replace("\n", newline).encode(encoding) for text in (TABLE, expected))
    assert edit(tmp_path / "t.yaml", before, remove) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (TABLE, TABLE.replace("when:", f"{NEW}when:")),
        ("", "version: 1\nentries:\n@"),
        ("# only this", "# only this\nversion: 1\nentries:\n@"),
        ("version: 1", "version: 1\nentries:\n@"),
        ("version: 1\nentries:\n", "version: 1\nentries:\n@"),
        ("version: 1\nentries: []  # none\n", "version: 1\nentries:  # none\n@"),
    ],
)
def test_adding_follows_the_files_layout(tmp_path, before, after):
    indented = "".join(f"  {line}" for line in NEW.splitlines(keepends=True))
    assert edit(tmp_path / "t.yaml", before.encode(), add=True).decode() == after.replace(
        "@", indented
    )


def test_an_edit_that_would_change_more_is_refused(tmp_path):
    text = b"version: 1\nentries: [{reason: x, tests: a.py}, {reason: y, tests: b.py}]\n"
    with pytest.raises(UserError, match="nothing was changed"):
        edit(tmp_path / "t.yaml", text, "a")
    assert (tmp_path / "t.yaml").read_bytes() == text


@given(st.text(min_size=1).filter(lambda text: text == text.strip()))
def test_any_reason_is_written_so_that_it_reads_back(tmp_path_factory, reason):
    edits = Edits()
    edits.add(
        tmp_path_factory.getbasetemp() / "absent.yaml", EntryFields(reason), [Selector("a.py")]
    )
    assert len(edits.changes()) == 1  # which has read the new text back, and compared it


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("a.py", "  - a.py   # beside a", "  - n.py\n  - a.py   # beside a"),
        ("d.py", '"d.py"', 'n.py, "d.py"'),
        ("f.py", "tests: f.py", "tests: [n.py, f.py]"),
    ],
)
def test_a_new_name_can_join_the_old_one(tmp_path, file, old, new):
    (path := tmp_path / "t.yaml").write_text(TABLE, newline="")
    [rule] = [rule for rule in load_table([path]).rules if rule.selector.file == file]
    edits = Edits()
    edits.rename(rule, Selector("n.py"), keeps_old=True)
    assert [change.text for change in edits.changes()] == [TABLE.replace(old, new)]


def test_an_entry_in_order_leaves_comments_with_their_entries(tmp_path):
    head = "version: 1\nentries:\n- reason: m\n  tests:\n    - m.py\n    # - m2.py\n"
    tail = "# About z.\n- {reason: z, tests: z.py}\n"
    (path := tmp_path / "t.yaml").write_text(head + tail, newline="")
    edits = Edits()
    edits.add(path, EntryFields("new"), [Selector("n.py")], in_order=True)
    assert [change.text for change in edits.changes()] == [head + NEW + tail]


def test_a_killed_edit_blocks_nothing_and_leaves_nothing(tmp_path):
    script = (
        "import os, pathlib, sys; from runner.table.editor import Edits\n"
        "Edits.changes = lambda self: os._exit(9)\n"
        "Edits().write(pathlib.Path(sys.argv[1]))"
    )
    assert subprocess.call([sys.executable, "-c", script, tmp_path], cwd=ROOT) == 9
    edits = Edits()
    edits.add(tmp_path / "t.yaml", EntryFields("why"), [Selector("a.py")])
    edits.write(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["t.yaml"]
