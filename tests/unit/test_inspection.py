"""`check`, `explain` and `expr`."""

import datetime

import pytest

from tests.support import GFX942, ROOT, entries, store_run, write
from tests.unit.test_keywords import FILE, Item, after_k


def test_check_shows_every_error_at_once(cli):
    table = entries(
        "tests: a.py::test_a",
        "tests: a.py::test_a",
        "expect: fail, when: {os: linux}, tests: a.py::test_a",
        "when: {torch: '>=2.12,<2.10'}, tests: b.py",
        "when: {arch: gfx942}, unless: {arch: 'gfx9*'}, tests: c.py",
        "expect: nope, tests: d.py",
        "expect: fail, tests: e.py::test_e",
        "when: {arch: gfx90a}, tests: e.py::test_e",
    )
    write("skiplists/t.yaml", table)
    write("skiplists/suites.yaml", "version: 1\nsuites: {inducter: {timeout: soon}}")
    done = cli("check")
    assert done.status == 2
    assert done.last_line == "8 test lines in 8 entries: 7 errors, 0 warnings"
    for expected in (
        "t.yaml:4: error: duplicate of skiplists/t.yaml:3",
        "t.yaml:5: error: conflicts with skiplists/t.yaml:3",
        "t.yaml:6: error: this entry can never apply",
        "t.yaml:7: error: this entry can never apply",
        "t.yaml:8: error: unknown expectation",
        "did you mean 'inductor'?",
        "'soon' is not a time",
    ):
        assert expected in done.out


def test_check_against_a_run(cli):
    store_run(
        "run", dict.fromkeys(["a.py::TestOpsDeviceCPU::test_x_cpu", "a.py::T::test_y"], "passed")
    )
    old = datetime.date.today() - datetime.timedelta(days=400)
    write(
        "skiplists/t.yaml", entries(f"added: {old}, tests: [a.py::TestOps::test_x, a.py::test_*]")
    )
    done = cli("check", "--run", "run")
    rows = [" ".join(line.split()) for line in done.out.splitlines()]
    assert "matches no test; did you mean a.py::TestOpsDeviceCPU::test_x_cpu?" in done.out
    assert {"skiplists/t.yaml:3 2 a.py::test_*", "2 over a year", "2 skip"} <= set(rows)
    assert done.status == 0


def test_the_shipped_table_is_clean(cli):
    assert cli("check", "--skiplists", ROOT / "skiplists").last_line.endswith(
        "0 errors, 0 warnings"
    )


def test_explain_says_why_the_other_entries_do_not_apply(cli):
    table = entries(
        "tests: a.py::TestACUDA",
        "expect: fail, tests: 'a.py::test_x_{device}'",
        "when: {arch: gfx90a}, tests: a.py::*",
        "when: {backend: gloo}, tests: a.py::*",
    )
    write("skiplists/t.yaml", table)
    store_run("run", {"a.py::TestACUDA::test_x_cuda": "failed"}, GFX942)
    lines = cli("explain", "test_x", "--run", "run").out.splitlines()
    assert [line for line in lines if line.startswith("skiplists")] == [
        "skiplists/t.yaml:4: applies",
        "skiplists/t.yaml:3: loses to skiplists/t.yaml:4, which names the test",
        "skiplists/t.yaml:5: does not apply: arch is gfx942, not gfx90a",
        "skiplists/t.yaml:6: does not apply: backend is none, not gloo",
    ]
    assert "nobody knows arch" in cli("explain", "test/a.py::T::test_y").out


@pytest.mark.parametrize(
    ("selector", "left", "caveat"),
    [
        ("test_fs", ["test_fsdp", "test_p[a, b]", "test_p[c]"], f"also hides {FILE}::T::test_FS"),
        ("test_fsdp", ["test_fs", "test_FS", "test_p[a, b]", "test_p[c]"], ""),
        ("test_p[a, b]", ["test_fs", "test_fsdp", "test_FS", "test_p[c]"], "cannot spell"),
    ],
)
def test_expr_spares_known_neighbours_or_says_that_it_cannot(cli, selector, left, caveat):
    names = ["test_fs", "test_fsdp", "test_FS", "test_p[a, b]", "test_p[c]"]
    store_run("run", {f"{FILE}::T::{name}": "passed" for name in names})
    write("skiplists/t.yaml", entries(f"tests: ['{FILE}::{selector}', other.py::test_p]"))
    done = cli("expr", "--run", "run")
    kept = [item.name for item in after_k([Item("T", name) for name in names], done.out.strip())]
    assert kept == left
    assert caveat in done.err
    assert "may hide more tests than the table names" in cli("expr").err
