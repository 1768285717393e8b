"""`prune` takes what is fixed out of an entry's `ops` and `dtypes`, and keeps the rest."""

import itertools
from pathlib import Path

import pytest

from runner.model.runs import Selection
from runner.table.loader import load_table
from tests.support import entries, op_test, store_run, write

CASES = (("erf", "sin", "tan"), ("float16", "float64"), ("test_out", "test_grad"))
TESTS = [op_test(*case) for case in itertools.product(*CASES)]
TABLE = Path("skiplists/t.yaml")
ALL_OPS, ONE = "ops: [erf, sin, tan]", op_test("erf", "float16")


def prune(cli, results, **fields):
    """The table's lines after a pruning, under which the run that showed the fix passes."""
    store_run("run", results, **fields)
    assert cli("prune", "run", "--min-passes", 1, "--write").status == 0
    assert cli("report", "run").status == 0
    return sorted(f"{rule.expect.value} {rule.selector}" for rule in load_table([TABLE]).rules)


def fixed(is_fixed):
    return {test: "passed" if is_fixed(test) else "failed:boom" for test in TESTS}


@pytest.mark.parametrize(
    ("entry", "is_fixed", "left"),
    [
        (ALL_OPS, lambda test: True, []),
        (ALL_OPS, lambda test: False, ["*::* (ops: erf, sin, tan)"]),
        (ALL_OPS, lambda test: test.op == "erf", ["*::* (ops: sin, tan)"]),
        ("ops: '*n'", lambda test: test.op != "tan", ["*::* (ops: tan)"]),
        (
            ALL_OPS,
            lambda test: test.dtype == "float16",
            ["*::* (ops: erf, sin, tan; dtypes: float64)"],
        ),
        (
            f"{ALL_OPS}, dtypes: [half, double]",
            lambda test: test.op == "erf" or test.dtype == "float16",
            ["*::* (ops: sin, tan; dtypes: float64)"],
        ),
        (
            "dtypes: [float16, float64]",
            lambda test: (test.op, test.dtype) == ("erf", "float16"),
            ["*::* (dtypes: float64)", "*::* (ops: sin, tan; dtypes: float16)"],
        ),
        (
            ALL_OPS,
            lambda test: test == ONE,
            [
                "*::* (ops: erf; dtypes: float64)",
                "*::* (ops: sin, tan)",
                op_test("erf", "float16", "test_grad"),
            ],
        ),
        (
            f"{ALL_OPS}, tests: ['test_ops::test_out_*', 'test_ops::test_grad_*']",
            lambda test: test.op == "erf" or (test.op == "sin" and "grad" in test),
            ["test_ops.py::test_grad_* (ops: tan)", "test_ops.py::test_out_* (ops: sin, tan)"],
        ),
    ],
)
def test_what_is_left_of_an_entry(cli, entry, is_fixed, left):
    write(TABLE, entries(f"expect: fail, {entry}"))
    assert prune(cli, fixed(is_fixed)) == [f"fail {line}" for line in left]


def test_a_fixed_operator_leaves_its_list_in_place_although_pytorch_skips_one_of_its_tests(cli):
    text = """
        version: 1
        entries:
          - reason: why  # a comment
            expect: fail
            ops:
              - erf
              - sin  # soon
              - tan
            tests: [test_ops.py, test_other.py]
          - {reason: last, tests: test_z.py}
        """
    before = write(TABLE, text).read_text()
    other = {op_test("sin", "float16", file="test_other.py"): "failed:boom"}
    prune(cli, fixed(lambda test: test.op == "erf") | {ONE: "skipped:slow"} | other)
    assert TABLE.read_text() == before.replace("      - erf\n", "")


def test_a_run_of_one_operator_frees_that_operator_alone(cli):
    write(TABLE, entries(f"expect: fail, {ALL_OPS}"))
    results = {test: "passed" for test in TESTS if test.op == "erf"}
    assert prune(cli, results, selection=Selection(ops=("erf",))) == ["fail *::* (ops: sin, tan)"]


def test_an_operator_stays_while_files_that_did_not_run_may_need_it(cli):
    write(TABLE, entries(f"expect: fail, {ALL_OPS}"))
    selection = Selection(include=("test_ops.py",))
    left = prune(cli, fixed(lambda test: test == ONE), selection=selection)
    assert left == ["fail *::* (ops: erf, sin, tan)", f"pass {ONE}"]
