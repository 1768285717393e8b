"""`ops`: the scorecard."""

import csv
import json

import pytest

from tests.support import op_test, store_run

NO_KERNEL = "failed:NotImplementedError: no kernel for {} on this device"
RESULTS = {
    op_test("erf", "float32"): "passed",
    op_test("erf", "float32", "test_grad"): NO_KERNEL.format("erf"),
    op_test("erf", "float64"): "skipped:slow",
    op_test("sin", "float32"): NO_KERNEL.format("sin"),
    op_test("sin", "float32", "test_grad"): "",
    op_test("add", "float32,int64"): "failed:=wrong sum",
    op_test("=cos", "float32"): "failed:once,passed",
    op_test("tan"): "expected_failure",
    op_test("", name="test_plain"): "failed:other",
}


@pytest.fixture
def ops(cli):
    store_run("run", RESULTS)
    return lambda *words: cli("ops", "run", *words)


def test_json_and_csv_have_the_raw_outcomes_of_each_pair_that_has_tests(ops):
    rows = json.loads(ops("--format", "json").out)
    assert [tuple(row.values()) for row in rows] == [
        ("=cos", "float32", 1, 0, 0),
        ("add", "int64", 0, 1, 0),
        ("add", "float32", 0, 1, 0),
        ("erf", "float32", 1, 1, 0),
        ("erf", "float64", 0, 0, 1),
        ("sin", "float32", 0, 1, 1),
        ("tan", "", 0, 1, 0),
    ]
    first, *others = csv.DictReader(ops("--format", "csv").out.splitlines())
    assert list(rows[0]) == ["op", "dtype", "passed", "failed", "skipped"] == list(first)[:5]
    assert first["op"] == "'=cos"
    assert first["ran"] == "1"
    assert len(others) == 6


def test_the_table_keeps_skips_and_gaps_apart_and_ranks_the_causes(ops):
    lines = [" ".join(line.split()) for line in ops().out.splitlines()]
    assert lines[:3] == [
        "2 of the 6 tests that ran passed (33.3%), and 2 more were skipped.",
        "1 of the 5 operators that ran passed every test.",
        "Not counted: 1 test with neither an operator nor a dtype.",
    ]
    assert "operator all skipped int64 float32 float64 (no dtype)" in lines
    assert {"erf 1/2 1 - 1/2 skip -", "float32 40% 2 5 1 1", "float64 n/a 0 0 1 4"} < set(lines)
    assert lines[-2:] == [
        "2 erf and 1 more float32 NotImplementedError: no kernel for <op> on this device",
        "1 add float32 and 1 more =wrong sum",
    ]
    assert "| `erf` | 1/2 | 1 | - | 1/2 | skip | - |" in ops("--format", "markdown").out


def test_a_run_without_operators_says_so_or_borrows_them(cli, ops):
    store_run("old", {str(test): outcome for test, outcome in RESULTS.items()})
    done = cli("ops", "old", "--format", "json")
    assert done.out == "[]\n"
    assert "operators of 9 tests are unknown" in done.err
    assert cli("ops", "old", "--run", "run").text == ops().text
