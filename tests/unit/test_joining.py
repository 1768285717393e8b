"""The reports of several suites, joined, are the report of all of their runs."""

import dataclasses

import pytest

from runner.assessment.joining import joined
from runner.assessment.report import assess
from runner.compare.past import Past
from runner.store.discovery import find_results
from tests.support import CPU, entries, op_test, store_run, table_of


@pytest.mark.parametrize("new_only", [False, True])
def test_joining_agrees_with_judging_all_at_once(tmp_path, new_only):
    table = table_of(entries("expect: fail, tests: a.py::test_fixed"))
    for suite, op, limit in (("default", "erf", None), ("inductor", "erfc", 0)):
        facts = CPU.updated({"suite": suite})
        before = {
            "a.py::test_old": "failed:old",
            "a.py::test_fixed": "failed",
            op_test(op): "passed",
        }
        now = {**before, "a.py::test_fixed": "passed", op_test(op): f"failed:no {op}"}
        store_run(tmp_path / "before" / suite, before, facts)
        now["a.py::test_flake"] = "failed:once,passed"
        store_run(tmp_path / "now" / suite, now, facts, max_recovered=limit)
    runs, baseline = (find_results([tmp_path / name]) for name in ("now", "before"))
    whole, *parts = (
        assess(some, table, past=Past(baseline), new_only=new_only)
        for some in (runs, runs[:1], runs[1:])
    )
    problems = [f"inductor: {problem}" for problem in whole.problems]
    assert joined(parts) == dataclasses.replace(whole, problems=problems)
    assert "no <op>" in [group.cause for group in whole.groups]
