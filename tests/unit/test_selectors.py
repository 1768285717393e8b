import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.model.ids import TestId
from runner.model.selector_index import Index
from runner.model.selectors import Expect, Selector, glob
from tests.support import CPU, GFX942, entries, table_of

TEST = "nn/test_a.py::TestA::test_x[1, b::c]"


def matches(selector, test, expect=Expect.SKIP):
    index = Index()
    index.add(Selector.of(selector), expect, selector)
    return index.matches(TestId(test)) == [selector]


@pytest.mark.parametrize(
    "selector",
    [
        TEST,
        "nn/test_a.py",
        "*",
        "*a.py::TestA",
        "nn/*::test_x",
        "*::T*::*_x",
        "*::test_x[1*",
        "*::*",
    ],
)
def test_matches(selector):
    assert matches(selector, TEST)


@pytest.mark.parametrize(
    "selector",
    ["test_a.py", "*::Test", "*::test_X", "*::test_", "*::test_x[1]", "*::TestB::*", "*::test_?"],
)
def test_does_not_match(selector):
    assert not matches(selector, TEST)


def test_only_a_skip_of_a_file_covers_its_tests():
    assert matches("nn/test_a.py", "nn/test_a.py", Expect.FAIL)
    assert not matches("nn/test_a.py", TEST, Expect.FAIL)
    assert not matches("nn/test_a.py::*", "nn/test_a.py", Expect.FAIL)


@pytest.mark.parametrize(
    ("stronger", "weaker"),
    [
        ("skip f.py", "pass f.py::C::t"),
        ("pass f.py::t*", "skip f.py::C"),
        ("pass f.py::C", "skip f.py::C::*"),
        ("pass f.py::C::*", "skip f.py::*"),
        ("pass f.py::t", "skip *::C::t"),
        ("skip f.py::t", "flaky f.py::C::t"),
        ("flaky f.py::t", "fail f.py::t"),
        ("fail f.py::t", "pass f.py::t"),
    ],
)
def test_precedence(stronger, weaker):
    lines = ["expect: {}, tests: '{}'".format(*rule.split()) for rule in (weaker, stronger)]
    [winner] = table_of(entries(*lines)).under(CPU).winners(TestId("f.py::C::t"))
    assert winner.line == 4


def test_device_placeholders():
    table = table_of(entries("tests: 'f.py::C{DEVICE}::t_{device}'"))
    npu = CPU.updated({"platform": "npu"})
    assert table.under(GFX942).skips(TestId("f.py::CCUDA::t_cuda"))
    assert not table.under(GFX942).skips(TestId("f.py::CCPU::t_cpu"))
    assert table.under(npu).skips(TestId("f.py::CNPU::t_npu"))
    assert table.under(npu).skips(TestId("f.py::CPRIVATEUSE1::t_npu"))


@given(st.text("ab*[.", max_size=6), st.text("ab[.", max_size=6))
def test_glob_agrees_with_a_regular_expression(pattern, text):
    expression = ".*".join(map(re.escape, pattern.split("*")))
    assert glob(pattern, text) == bool(re.fullmatch(expression, text))


def test_a_pattern_that_would_make_a_regular_expression_explode():
    assert not glob("*a" * 500 + "*b*", "a" * 100_000)


words = st.text("ab*[", min_size=1, max_size=3)


@given(st.lists(st.tuples(st.sampled_from(["f", "*"]), words | st.just(""), words)), words, words)
def test_the_index_finds_what_a_scan_finds(selectors, cls, name):
    index = Index()
    for number, parts in enumerate(selectors):
        index.add(Selector(*parts), Expect.SKIP, number)
    test = f"f::{cls}::{name}"
    scanned = [
        n
        for n, s in enumerate(selectors)
        if Selector(*s).depth(*TestId(test).segments[1:]) is not None
    ]
    assert sorted(index.matches(TestId(test))) == scanned


@pytest.mark.parametrize("name", ["test_x", "*"])
def test_a_function_can_be_named_apart_from_its_namesakes(name):
    assert matches(f"a.py::<module>::{name}", "a.py::test_x")
    assert not matches(f"a.py::<module>::{name}", "a.py::TestA::test_x")
