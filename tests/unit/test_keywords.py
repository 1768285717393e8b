"""pytest's own `-k` evaluation removes exactly the tests for which a skip wins."""

import json
import subprocess
from types import SimpleNamespace

import pytest
from _pytest.mark import deselect_by_keyword
from hypothesis import example, given
from hypothesis import strategies as st

from runner.drivers.driver import Invocation
from runner.drivers.launch import Launch
from runner.drivers.run_test import RunTestDriver
from runner.plugin.config import FileConfig, PluginConfig, Scope
from runner.plugin.selection import ItemFilter
from runner.scheduling.packer import MAX_NAME_CHARACTERS
from runner.table.keywords import ALL_SKIPS, all_of, deselection
from tests.support import CPU, ROOT, entries, table_of

FILE = "dir/test_f.py"


class Item:
    """As much of a pytest item as `-k` and the plugin look at."""

    def __init__(self, cls, name, file=FILE):
        self.name, self.nodeid = name, f"test/{file}::{cls}::{name}"
        self.extra_keyword_matches = set()
        self._chain = [SimpleNamespace(name=part) for part in (*file.split("/"), cls)]

    def listchain(self):
        return [*self._chain, self]

    def listextrakeywords(self):
        return self.extra_keyword_matches

    def iter_markers(self):
        return []

    def get_closest_marker(self, name):
        return None


def after_k(items, expression):
    hook = SimpleNamespace(pytest_deselected=lambda items: None)
    kept = list(items)
    deselect_by_keyword(
        kept, SimpleNamespace(option=SimpleNamespace(keyword=expression), hook=hook)
    )
    return kept


def select(table, tests, keyword="", variant=""):
    """The names that pytest's -k keeps, and the plugin's whole choice."""
    chosen = deselection(table.under(CPU), [FILE], keyword)
    orders = PluginConfig(
        {FILE: FileConfig()}, Scope(keyword), chosen.table, table.named("backend")
    )
    items = [Item(*test) for test in tests]
    selection = ItemFilter(orders, FILE, variant, items)
    selection.tag()
    kept = after_k(items, chosen.expression)
    return kept, selection.choose(kept, []), selection.ids


classes = st.sampled_from(["TestA", "Testa", "TestAB"])
endings = st.sampled_from(["", "[1]", "[a, b=(c)]", "[not or]", "[\u00e9/\\]"])
names = st.builds("test_{}{}".format, st.text("aAb_.+", max_size=3), endings)
patterns = names | classes | st.builds("test_{}*".format, st.text("aAb*", max_size=2))
selectors = st.builds(
    "{}::{}{}".format,
    st.sampled_from([FILE, "*", "dir/*", "test_f.py"]),
    st.sampled_from(["", "TestA::", "*a::"]),
    patterns,
)
rules = st.lists(
    st.tuples(st.sampled_from(["skip", "skip", "fail", "pass"]), selectors), max_size=30
)


@given(
    rules, st.lists(st.tuples(classes, names), unique=True), st.sampled_from(["", "b or TestAB"])
)
@example(
    [("skip", f"{FILE}::test_{n}") for n in range(3000)], [("T", "test_1"), ("T", "test_1x")], ""
)
def test_k_is_exact_for_any_table_and_any_names(rules, tests, keyword):
    table = table_of(entries(*(f"expect: {e}, tests: {json.dumps(s)}" for e, s in rules)))
    kept, choice, ids = select(table, tests, keyword)
    asked = {item.nodeid for item in after_k([Item(*test) for test in tests], keyword)}
    wanted = [item for item in ids if item.nodeid in asked]
    assert kept == choice.now == [item for item in wanted if not table.under(CPU).skips(ids[item])]
    assert choice.tests == wanted


def test_a_test_whose_own_name_holds_a_term_still_runs():
    table = table_of(entries(f"tests: {FILE}::test_a"))
    _, choice, _ = select(table, [("T", "test_a"), ("T", f"test_b[/{FILE}::test_a/]")])
    assert [item.name for item in choice.now] == [f"test_b[/{FILE}::test_a/]"]


@pytest.mark.parametrize(
    ("variant", "runs"),
    [("dist-gloo-init-env", ["test_b"]), ("dist-nccl-init-env", ["test_a"]), ("", ["test_a"])],
)
def test_a_skip_can_depend_on_the_backend(variant, runs):
    lines = (
        "when: {backend: gloo}, tests: '*::test_a'",
        "unless: {backend: gloo}, tests: '*::test_b'",
    )
    kept, *_ = select(table_of(entries(*lines)), [("T", "test_a"), ("T", "test_b")], "", variant)
    assert [item.name for item in kept] == runs


def test_only_the_skips_of_the_calls_files_are_passed():
    table = table_of(entries(f"tests: [{FILE}::test_a, test_other.py::test_b]"))
    assert deselection(table.under(CPU), [FILE], "").expression == f"not /{FILE}::test_a/"


@pytest.mark.parametrize("number", [90, 100, 5000])
def test_the_command_line_fits_cmd_exe(number):
    table = table_of(entries(*(f"tests: {FILE}::test_{n}" for n in range(number))))
    keyword = deselection(table.under(CPU), [FILE], "").expression
    files = ["test_twenty_chars.py"] * (MAX_NAME_CHARACTERS // 20)
    invocation = Invocation(Launch(ROOT / ("o" * 200), 1), files, [], keyword, ["p" * 600])
    words = RunTestDriver(ROOT / ("r" * 200)).arguments(invocation)
    assert len(subprocess.list2cmdline(["p" * 200, *words])) < 8191
    assert (ALL_SKIPS in keyword) == (number > 100)


def test_pytest_can_evaluate_five_thousand_terms():
    expression = all_of([f"not word{number}x" for number in range(5000)])
    assert len(after_k([Item("T", "word4999x"), Item("T", "other")], expression)) == 1
