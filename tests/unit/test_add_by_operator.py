"""`add` writes entries with `ops` and `dtypes` where they are exact, and names elsewhere."""

import itertools
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.model.runs import Selection
from runner.model.selector_index import Index
from runner.model.selectors import Expect
from runner.table.loader import load_table
from runner.upkeep.adding.areas import OTHER, Survey
from runner.upkeep.adding.boxes import boxes_for
from tests.support import CPU, entries, op_test, store_run, write

OPS, DTYPES = ("add", "erf", "erfc", "sin", "tan"), ("int64", "float32", "float64")
NAMES, FILES = ("test_out", "test_grad", "test_view"), ("test_ops.py", "test_unary.py")
TESTS = [op_test(*case) for case in itertools.product(OPS, DTYPES, NAMES, FILES)]
NO_KERNEL = "failed:RuntimeError: there is no kernel for {op} on this device"
NO_DOUBLE = "failed:TypeError: this device has no float64"


def run_where(fails, outcome=NO_KERNEL, changed=(), folder="run", **fields):
    results = {test: outcome.format(op=test.op) if fails(test) else "passed" for test in TESTS}
    return store_run(folder, results | dict(changed), **fields)


def added(cli, *words):
    """The new lines, each with its expectation, once the run is seen to pass under them."""
    done = cli("add", "run", "--write", *words)
    assert "left out" not in done.out
    assert words or cli("report", "run").status == 0
    rules = load_table([Path("skiplists/cpu-failures.yaml")]).rules
    return sorted(f"{rule.expect.value} {rule.selector}" for rule in rules)


@pytest.mark.parametrize(
    ("fails", "lines"),
    [
        (lambda test: test.op == "erf", ["*::* (ops: erf)"]),
        (lambda test: test.dtype == "float64", ["*::* (dtypes: float64)"]),
        (
            lambda test: test.op in ("erf", "sin") and test.dtype != "int64",
            ["*::* (ops: erf, sin; dtypes: float32, float64)"],
        ),
        (
            lambda test: test.op in ("erf", "sin") and test.file == "test_ops.py",
            ["test_ops.py::* (ops: erf, sin)"],
        ),
        (
            lambda test: test.op != "add" and test.startswith("test_ops.py") and "view" not in test,
            [
                f"test_ops.py::TestCommonCPU::test_{name}_* (ops: erf, erfc, sin, tan)"
                for name in ("grad", "out")
            ],
        ),
        (lambda test: test == TESTS[0], [TESTS[0]]),
    ],
)
def test_the_shortest_entry(cli, fails, lines):
    run_where(fails)
    assert added(cli) == [f"fail {line}" for line in lines]


def test_a_hand_written_test_that_passes_does_not_make_a_dtype_list_every_operator(cli):
    by_hand = {op_test("", "float64", "test_by_hand"): "passed"}
    run_where(lambda test: test.dtype == "float64", NO_DOUBLE, by_hand)
    assert added(cli) == ["fail *::* (ops: *; dtypes: float64)"]
    run_where(lambda t: t.dtype == "float64" and t.op != "erf", NO_DOUBLE, by_hand, folder="fixed")
    cli("prune", "fixed", "--min-passes", 1, "--write")
    assert "ops: [add, erfc, sin, tan]" in Path("skiplists/cpu-failures.yaml").read_text()


def test_one_error_serves_many_operators_and_a_later_error_is_a_regression(cli):
    run_where(lambda test: test.op.startswith("erf"))
    assert added(cli) == ["fail *::* (ops: erf, erfc)"]
    text = Path("skiplists/cpu-failures.yaml").read_text()
    assert "no kernel for <op> on this device" in text
    assert "error: 'RuntimeError: there is no kernel for'" in text
    new = {op_test("erf", "int64", "test_new"): "failed:AssertionError: not close"}
    run_where(lambda test: test.op.startswith("erf"), changed=new, folder="later")
    assert cli("report", "later").last_line == "FAIL: 1 regression"


def test_names_that_differ_only_in_the_operator_share_an_entry(cli):
    message = "failed:NotImplementedError: Could not run 'aten::{}' with the 'npu' backend"
    store_run("run", {f"test_a.py::test_{op}": message.format(op) for op in OPS})
    assert len(added(cli)) == len(OPS)
    assert len(load_table([Path("skiplists/cpu-failures.yaml")]).entries) == 1


def test_a_crash_goes_by_name_and_neither_it_nor_a_skip_splits_the_entry(cli):
    crash, skip, expected = (op_test("erf", dtype) for dtype in DTYPES)
    changed = {crash: "crash:crash (SIGSEGV)", skip: "skipped:slow", expected: "expected_failure"}
    run_where(lambda test: test.op == "erf", changed=changed)
    assert added(cli) == ["fail *::* (ops: erf)", f"skip {crash}"]


@pytest.mark.parametrize("outcome", ["passed", "failed:OSError: other", "failed:once,passed", ""])
def test_an_entry_covers_no_result_that_did_not_fail_that_way(cli, outcome):
    odd = op_test("erf", "float64")
    run_where(lambda test: test.dtype == "float64", NO_DOUBLE, {odd: outcome})
    cli("add", "run", "--write")
    table = load_table([Path("skiplists/cpu-failures.yaml")])
    assert table.uses_operators
    assert not any(rule.selector.only for rule in table.on_any_machine.matches(odd))


def test_a_narrowed_run_speaks_only_for_the_files_that_it_holds_in_full(cli):
    run_where(lambda test: test.op == "erf", selection=Selection(include=FILES))
    assert added(cli) == [f"fail {file}::* (ops: erf)" for file in FILES]


@pytest.mark.parametrize("selection", [Selection(keyword="erf"), Selection(ops=("erf",))])
def test_a_run_with_no_whole_file_gets_names(cli, selection):
    run_where(lambda test: test.op == "erf", selection=selection)
    assert added(cli) == sorted(f"fail {test}" for test in TESTS if test.op == "erf")


def test_what_k_leaves_out_is_not_covered_and_what_is_listed_stays_so(cli):
    write("skiplists/t.yaml", entries("ops: tan, dtypes: float64"))
    skipped = {test: "" for test in TESTS if (test.op, test.dtype) == ("tan", "float64")}
    run_where(lambda test: test.dtype == "float64", NO_DOUBLE, skipped)
    assert added(cli, "-k", "not sin") == ["fail *::* (ops: add, erf, erfc; dtypes: float64)"]


@settings(max_examples=40)
@given(
    st.lists(st.sets(st.sampled_from([*OPS, *DTYPES, *NAMES, *FILES]), max_size=3), max_size=4),
    st.sets(st.sampled_from(TESTS), max_size=3),
    st.booleans(),
)
def test_boxes_cover_what_they_claim_and_nothing_that_passed(patterns, passing, is_whole):
    failing = {t for t in TESTS for words in patterns if all(word in t for word in words)} - passing
    survey = Survey([(test, 0 if test in failing else OTHER) for test in TESTS], is_whole=is_whole)
    for box in boxes_for(failing, set(), survey, 0):
        index = Index()
        for selector in box.selectors:
            index.add(selector, Expect.FAIL, selector)
        assert box.tests <= {test for test in TESTS if index.matches(test)} <= failing


def test_an_entry_spares_a_test_that_passes_on_an_earlier_release(cli):
    broke = op_test("erf", "int64")
    older = CPU.updated({"torch": "2.11.0"})
    run_where(lambda test: test.op == "erf", changed={broke: "passed"}, folder="old", facts=older)
    run_where(lambda test: test.op == "erf")
    assert cli("report", "run", "--baseline", "old", "--out", "merged").status == 1
    assert "left out" not in cli("add", "merged", "--write").out
    assert [cli("report", folder).status for folder in ("run", "old")] == [0, 0]
    assert load_table([Path("skiplists/cpu-failures.yaml")]).uses_operators
