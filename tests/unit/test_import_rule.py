"""An import never skips more than its source did, and imports or names every live item."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.importers.detection import read_source
from runner.importers.merge import merge
from runner.importers.resolver import Resolver
from runner.importers.rows import Destination
from runner.model.ids import TestId
from runner.support.errors import UserError
from runner.table.model import Table
from tests.support import CPU, table_of
from tests.unit.test_keywords import Item, after_k

FILES = ("test_ops.py", "test_ops_jit.py", "nn/test_add.py")
NAMES = ("test_add", "test_add_cpu", "test_add_cpu_int8", "test_addmm_cpu_int8", "test_mul[cpu]")
TESTS = [
    TestId(f"{file}::{cls}::{name}")
    for file in FILES
    for cls in ("TestOps", "TestOpsCPU")
    for name in NAMES
]
XPU = CPU.updated({"platform": "xpu"})

words = st.sampled_from(
    [
        *(*NAMES, "test_add_", "test_mul", "test_ops", "test_ops.py", "nn", "nn/test_add"),
        *("TestOps", "TestOpsCPU", "testops", "_cpu", "CPU", "_int8", "add", "TestOps::test_add"),
    ]
)
expressions = st.recursive(
    words,
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner),
        st.builds("(not {})".format, inner),
    ),
    max_leaves=5,
)
quick = settings(max_examples=60)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("source")


def outcome(folder, text, known=()):
    """The tests that the imported table skips, and the remarks."""
    (folder / "source").write_text(text)
    try:
        skip_list = read_source(folder / "source")
    except UserError as error:
        return set(), str(error)
    into = Destination(folder / "table.yaml", "2026-01-02", {})
    edits, remarks = merge(skip_list, Table(), Resolver(known), into)
    table = table_of("".join(change.text for change in edits.changes()))
    return {test for test in TESTS if table.under(XPU).skips(test)}, "\n".join(remarks)


def deselected_by(expression):
    items = {Item(test.cls, test.name, test.file): test for test in TESTS}
    return set(TESTS) - {items[item] for item in after_k(items, expression)}


@settings(max_examples=150)
@given(expressions, st.booleans())
def test_a_k_string(folder, expression, knows_tests):
    skipped, remarks = outcome(folder, f'pytest -k "not {expression}"', TESTS * knows_tests)
    hidden = deselected_by(f"not {expression}")
    assert skipped <= hidden
    if skipped != hidden:
        assert "not imported:" in remarks or "will now run" in remarks
    if knows_tests and "not imported:" not in remarks:
        assert bool(skipped) == bool(hidden)
        assert skipped == hidden or "also hid" in remarks


@quick
@given(st.lists(expressions, min_size=1, max_size=3), st.sampled_from(FILES), st.booleans())
def test_the_python_lists(folder, names, file, knows_tests):
    hidden = deselected_by(" and ".join(f"not {name}" for name in names))
    for text, source_skipped in (
        (f"skip_tests = {{'common': {{'ops': {names}}}}}", hidden),
        (f"skip_dict = {{{file!r}: {names}}}", {test for test in hidden if test.file == file}),
    ):
        skipped, remarks = outcome(folder, text, TESTS * knows_tests)
        assert skipped <= source_skipped
        assert skipped == source_skipped or "not imported:" in remarks or "will now run" in remarks


@quick
@given(st.sampled_from(NAMES), st.sampled_from(["TestOps", "TestOpsCPU", "Test"]))
def test_disabled_tests(folder, name, cls):
    skipped, _ = outcome(folder, json.dumps({f"{name} (__main__.{cls})": ["", []]}), TESTS)
    named = [test for test in TESTS if name in (test.name, test.name.removesuffix("_cpu_int8"))]
    assert skipped == {test for test in named if test.cls.startswith(cls)}


@quick
@given(st.sampled_from(TESTS), st.integers(0, 30), st.booleans())
def test_deselect(folder, test, cut, knows_tests):
    start = test[: max(len(test) - cut, len(test.file))].rstrip(":")
    skipped, remarks = outcome(folder, f"pytest --deselect 'test/{start}'", TESTS * knows_tests)
    hidden = {test for test in TESTS if test.startswith(start)}
    assert skipped <= hidden
    assert skipped == hidden or "not imported:" in remarks or "will now run" in remarks


@quick
@given(
    st.dictionaries(st.sampled_from(TESTS), st.sampled_from(["FAILED", "ERROR", "PASSED"])),
    st.sampled_from(["{0} {1} [0.1s] [ 5%]", "12:00Z [gw0] {1} test/{0}", "{1} [0.1s] {0} - why"]),
)
def test_a_log(folder, results, shape):
    lines = [f"Running 9 items in this shard: {', '.join(TESTS[:9])}"]
    skipped, _ = outcome(folder, "\n".join(lines + [shape.format(*r) for r in results.items()]))
    assert skipped == {test for test, result in results.items() if result in ("FAILED", "ERROR")}


@settings(max_examples=100)
@given(st.sampled_from(TESTS), st.text(" :.|,/\t\n#-", min_size=1, max_size=3))
def test_an_id_with_a_damaged_separator(folder, test, separator):
    skipped, remarks = outcome(folder, f"{test.file}::{test.cls}{separator}{test.name}")
    assert skipped == {test} or (not skipped and "not imported" in remarks)
