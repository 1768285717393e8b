"""Entries with `ops` and `dtypes`, and the way of a test's operator into the stored results."""

import contextlib
import json
import sqlite3
from pathlib import Path

import jsonschema
import pytest
import yaml

from runner.history.reader import open_history
from runner.model.ids import TestId
from runner.model.operator_names import op_filter
from runner.model.runs import Selection
from runner.model.selectors import Selector
from runner.table.editor import Edits
from runner.table.loader import TableFile, load_table
from runner.table.model import EntryFields
from tests.support import CPU, ROOT, Folder, entries, op_test, store_run, table_of, write

ERF, ERF64 = op_test("erf", "float32"), op_test("erf", "float64")
ERFC, PAIR = op_test("erfc", "float32"), op_test("add", "float64,int64")
DIV, NO_OP = op_test("div.floor_rounding", "int64"), op_test("", "float64", file="test_torch.py")
PLAIN = op_test("", name="test_erf_float64")
ALL = [ERF, ERF64, ERFC, PAIR, DIV, NO_OP, PLAIN, TestId("test_ops.py")]


@pytest.mark.parametrize(
    ("entry", "covered"),
    [
        ("ops: erf", [ERF, ERF64]),
        ("ops: ['erf*']", [ERF, ERF64, ERFC]),
        ("ops: ['*']", [ERF, ERF64, ERFC, PAIR, DIV]),
        ("ops: [div]", []),
        ("ops: [div.floor_rounding]", [DIV]),
        ("dtypes: torch.Double", [ERF64, PAIR, NO_OP]),
        ("dtypes: ['int*']", [PAIR, DIV]),
        ("ops: [erf, add], dtypes: [float64]", [ERF64, PAIR]),
        ("tests: test_ops, dtypes: float64", [ERF64, PAIR]),
        ("tests: 'test_ops.py::TestCommon{DEVICE}::test_out_*', ops: erfc", [ERFC]),
        ("ops: erf, when: {platform: rocm}", []),
    ],
)
def test_what_an_entry_covers(entry, covered):
    table = table_of(entries(entry))
    assert [test for test in ALL if table.under(CPU).skips(test)] == covered
    assert [Selector.of(str(rule.selector)) for rule in table.rules] == [table.rules[0].selector]
    schema = json.loads((ROOT / "runner/table/schema.json").read_text())
    jsonschema.validate(yaml.safe_load(entries(entry)), schema)


def test_names_beat_operators_and_the_narrower_entry_beats_the_wider():
    strongest_first = [
        f"tests: '{ERF}'",
        "tests: 'test_ops.py::*'",
        "tests: 'test_ops.py::test_out_*', ops: erf",
        "ops: erf, dtypes: float32",
        "dtypes: float32",
    ]
    table = table_of(entries(*(f"expect: pass, {line}" for line in strongest_first[::-1])))
    assert table.under(CPU).index.matches(ERF) == table.rules[::-1]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("dtypes: [float32, flaot16]", "unknown dtype 'flaot16'; did you mean 'float16'?"),
        ("dtypes: bf16", "did you mean 'bfloat16'?"),
        ("dtypes: fp64", "did you mean 'float64'?"),
        ("ops: 'erf, sin'", "give several as a list"),
        ("ops: [], tests: test_ops", "ops is an empty list"),
        ("ops: erf, tests: []", "the entry has no tests"),
    ],
)
def test_a_bad_name_is_an_error_with_its_line(entry, message):
    [problem] = TableFile(Path("t.yaml"), entries(entry)).document.problems
    assert problem.line == 3
    assert message in problem.message


def test_the_editor_writes_narrows_and_removes_such_entries(tmp_path):
    path, ops = tmp_path / "t.yaml", [f"operator_{number:02}" for number in range(12)]
    edits = Edits()
    everywhere = Selector("*", "", "*", op_filter(ops, ["float64", "bool"]))
    in_a_file = Selector("test_ops.py", "", "*", op_filter(["T"]))
    edits.add(path, EntryFields("why"), [everywhere, in_a_file])
    edits.write(tmp_path)
    first, second = load_table([path]).rules
    assert first.selector == everywhere
    assert second.selector == in_a_file
    assert max(map(len, path.read_text().splitlines())) <= 100

    edits = Edits()
    edits.narrow(first, op_filter(ops[7:9], ["float64"]))
    edits.remove(second)
    edits.write(tmp_path)
    assert path.read_text().endswith("ops: [operator_07, operator_08]\n    dtypes: [float64]\n")


def test_a_stored_run_is_judged_by_its_operators(cli):
    store_run(
        "run", {ERF: "failed:no erf", ERF64: "passed", ERFC: "failed:no erf", PLAIN: "passed"}
    )
    write("skiplists/t.yaml", entries("expect: fail, error: no erf, ops: [erf, erff]"))
    done = cli("report", "run")
    merged = Folder("test-results")
    statuses = [merged.status(test) for test in (ERF, ERF64, ERFC, PLAIN)]
    assert statuses == ["xfail", "xpass", "regression", "passed"]
    assert merged.find(ERF)["op"] == "erf"
    assert merged.find(ERF)["dtype"] == "float32"
    assert "op" not in merged.find(PLAIN)
    assert "t.yaml:3: no run has the operator 'erff'; did you mean erf" in done.out
    assert "unknown" not in done.text


def test_plain_junit_gets_operators_only_from_a_run_or_a_history_that_has_the_test(cli):
    case = f'<testcase classname="TestCommonCPU" name="{ERF.name}" file="test_ops.py">'
    write("xml/a.xml", f'<testsuite>{case}<failure message="no erf"/></testcase></testsuite>')
    write("skiplists/t.yaml", entries("expect: fail, ops: erf"))
    done = cli("report", "xml")
    assert done.status == 1
    assert "operators of 1 test in xml are unknown" in done.out
    store_run("run", {ERF: "failed:no erf"})
    assert cli("history", "add", "run", "--history", "h.db").status == 0
    for source in (["--baseline", "run"], ["--history", "h.db"]):
        done = cli("report", "xml", *source)
        assert done.status == 0
        assert "unknown" not in done.out


def test_a_history_without_operators_opens_and_gains_them(cli):
    store_run("old", {str(ERF): "passed"}, started=1)
    store_run("new", {ERF: "passed"}, started=2)
    cli("history", "add", "old", "--history", "h.db")
    with contextlib.closing(sqlite3.connect("h.db")) as connection:
        connection.execute("DROP TABLE operators")  # as torchgate 0.2 has left it
        connection.execute("PRAGMA user_version = 1")
    before = Path("h.db").read_bytes()

    def stored():
        with open_history(Path("h.db")) as history:
            return [
                (r.id, r.op) for run in history.with_records(history.runs) for r in run.records[:1]
            ]

    assert stored() == [(ERF, "")]
    assert Path("h.db").read_bytes() == before
    cli("history", "add", "new", "--history", "h.db")
    assert stored() == [(ERF, "erf")] * 2


def test_explain_and_expr_use_the_operators_of_a_run(cli):
    store_run("run", {ERF: "passed", ERF64: "passed", ERFC: "passed"})
    write("skiplists/t.yaml", entries("ops: erf", f"expect: pass, tests: '{ERF64}'"))
    explained = cli("explain", ERF64.name, "--run", "run").out
    assert "op: erf, dtype: float64" in explained
    assert "t.yaml:3: loses to skiplists/t.yaml:4, which goes by name" in explained
    assert "may also come under skiplists/t.yaml:3" in cli("explain", ERF).out
    assert (
        cli("expr", "--run", "run").out == f"not (test_ops.py and TestCommonCPU and {ERF.name})\n"
    )
    blind = cli("expr")
    assert blind.out.strip() == ""
    assert "cannot say 'ops: erf', so this line is left out" in blind.err


def test_check_names_a_stale_operator_and_says_when_it_cannot_be_sure(cli):
    write("skiplists/t.yaml", entries("ops: [erf, conv2d]", "tests: test_ops, ops: gone"))
    results = {ERF: "", op_test("nn.functional.conv2d"): "passed"}
    store_run("whole", results)
    store_run("some", results, selection=Selection(include=("test_ops.py",)))
    store_run("one", {ERF: ""}, selection=Selection(ops=("erf",)))
    whole, some, one = (cli("check", "--run", name) for name in ("whole", "some", "one"))
    assert "3: warning: no run has the operator 'conv2d'; did you mean nn.functional" in whole.out
    assert "'conv2d' (but the runs hold only some of the entry's files)" in some.out
    assert "4: warning: no run has the operator 'gone'; delete it" in some.out
    assert [done.last_line[-10:] for done in (whole, some, one)] == [f"{n} warnings" for n in "220"]
