import json
from pathlib import Path

import pytest

from runner.table.loader import load_table, table_files
from tests.support import store_run, write


def imported(cli, source, *options):
    """The output, and each new rule as `expect selector [condition] reason`."""
    done = cli("import", source, "--write", *options)
    assert done.status == 0
    assert "The table needs no change." in cli("import", source, *options).out
    rules = load_table(table_files(Path("skiplists"))).rules
    rows = [
        f"{r.expect.value} {r.selector} [{r.entry.fields.when}] {r.entry.fields.reason}"
        for r in rules
    ]
    return done.out, rows


def test_therock_folder(cli):
    source = """
        raise SystemExit("never run")
        skip_tests = {
            "gfx94": {
                "nn": ["test_lost"],
                "nn": [
                    # wrong result,
                    # at times
                    "test_a",
                    "test_b"
                    "test_c",

                    # "test_off",
                    "(TestD and test_d)",  # beside
                    compute(),
                ],
            },
            "windows": {"distributed": {"test_e_"}},
        }
    """
    write("skip_tests/pytorch_2.10.py", source)
    out, rows = imported(cli, "skip_tests")
    when = "[arch is gfx94* and torch is 2.10]"
    assert [row for row in rows if "nn/*" not in row] == [
        f"skip test_nn*.py::test_lost {when} Imported from pytorch_2.10.py",
        *(f"skip test_nn*.py::test_{name} {when} wrong result, at times" for name in "abc"),
        f"skip test_nn*.py::TestD*::test_d {when} beside",
        "skip distributed/*::test_e_* [os is windows and torch is 2.10] Imported from "
        "pytorch_2.10.py",
    ]
    for remark in (
        "py:5: duplicate key 'nn'",
        "py:9: a missing comma",
        "py:12: commented out",
        "py:14: not imported",
    ):
        assert remark in out
    assert "7 items: 6 new, 0 already listed, 1 not imported" in out


def test_xpu_skip_dict(cli):
    source = """
        skip_dict = {
            "whole_xpu.py": None,
            f"{PYTORCH_TEST_DIR}/test_a.py": ("_jiterator_", ":test_b[torch.float16-True]"),
            "../../../../test/distributed/test_c.py": ("test_c.py::",),
            "test_d_xpu.py": ("test_d"),
        }
    """
    _, rows = imported(cli, write("skip_list_win.py", source))
    assert [row.split()[1] for row in rows] == [
        "test_a.py::*_jiterator_*",
        "test_a.py::test_b[torch.float16-True]",
        "distributed/test_c.py",
        "test_d_xpu.py::test_d",
    ]
    assert "[platform is xpu and os is windows]" in rows[0]


def test_disabled_tests_in_both_forms(cli):
    source = {
        "test_a (__main__.TestA)": ["1", "https://example.com/1", ["rocm", "inductor"]],
        "test_b_npu (jit.test_b.TestBPRIVATEUSE1)": ["", [""]],
        "test_c_(1) (__main__.TestC.Sub)": ["", ["A2"]],
        "test_d (__main__.TestD)": ["", ["asan"]],
    }
    store_run("run", {"a.py::TestACPU::test_a_cpu_float32": "", "a.py::TestACPU::test_a_cpu": ""})
    out, rows = imported(cli, write("disabled.json", json.dumps(source)), "--run", "run")
    assert rows == [
        "skip *::TestA*::test_a [platform is rocm] Disabled",
        "skip *::TestA*::test_a_cpu_float32 [platform is rocm] Disabled",
        "skip *::TestA*::test_a [suite is inductor] Disabled",
        "skip *::TestA*::test_a_cpu_float32 [suite is inductor] Disabled",
        "skip *::TestB*::test_b_npu [] Disabled",
        "skip *::TestC.Sub*::test_c_(1) [] Disabled; A2",
    ]
    assert "only under ASAN" in out


def test_a_k_string_is_resolved_against_a_run(cli):
    tests = "mp.py::T::test_fs fsdp.py::T::test_fsdp a.py::T::test_conv1 a.py::T::test_conv2"
    tests += " test_whole.py::T::test_w b.py::TestB::test_b b.py::TestBig::test_b"
    store_run("run", dict.fromkeys(tests.split(), "passed"))
    command = (
        'pytest -k "not (_dummy or test_fs\n or test_conv or test_whole or (TestB and test_b))"'
    )
    out, rows = imported(cli, write("k.txt", command), "--run", "run", "--when", "os=linux")
    assert [row.split()[1] for row in rows] == [
        "*::*_dummy*",
        "mp.py::T::test_fs",
        "a.py::test_conv*",
        "test_whole.py",
        "b.py::TestB::test_b",
    ]
    assert "'test_fs' also hid 1 test, which will now run: fsdp.py::T::test_fsdp" in out


def test_without_a_run_the_assumption_is_stated(cli):
    out, rows = imported(cli, write("k.txt", "not test_a and not TestB"))
    assert [row.split()[1] for row in rows] == ["*::test_a", "*::TestB*"]
    assert "it is assumed that" in out


def test_expected_failure_folders(cli):
    write("dynamo_expected_failures/TestA.test_a", "a reason\n")
    write("dynamo_expected_failures/CPython313-test_math-MathTests.testDegrees", "")
    write("inductor_skips/TestB.test_b", "")
    imported(cli, "dynamo_expected_failures")
    assert imported(cli, "inductor_skips")[1] == [
        "fail */test_math.py::MathTests::testDegrees [suite is dynamo] TableRow in "
        "dynamo_expected_failures",
        "fail *::TestA::test_a [suite is dynamo] a reason",
        "flaky *::TestB::test_b [suite is inductor] TableRow in inductor_skips",
    ]


@pytest.mark.parametrize(
    ("line", "selectors"),
    [
        (
            "a.py::test_a[x-1:2] PASSED [ 7%] a.py::test_b PASSED [100%]",
            ["a.py::test_a[x-1:2]", "a.py::test_b"],
        ),
        (
            "FAILED [0.29s] src/pytorch/test/nn/a.py::T::test_a - TypeError: no",
            ["nn/a.py::T::test_a"],
        ),
        ("a.py::T::test_a SKIPPED [0.001s] (no GPU) [ 95%]", ["a.py::T::test_a"]),
        ("2026-08-01T10:00:00.1Z FAILED CONSISTENTLY: test/a.py::T::test_a", ["a.py::T::test_a"]),
        (
            "- `test\\nn\\a.py::T::test_a[1, (2, 3)]`, and a.py::test_b.",
            ["nn/a.py::T::test_a[1, (2, 3)]", "a.py::test_b"],
        ),
        (
            "a.py::T::test_<function f at 0x7f12ab>_cpu FAILED",
            ["a.py::T::test_<function f at 0x>_cpu"],
        ),
        ("test_x (__main__.T.test_x) ... ok", ["*::T::test_x"]),
    ],
)
def test_pasted_ids(cli, line, selectors):
    imported(cli, write("pasted.txt", line))
    assert [
        str(rule.selector) for rule in load_table(table_files(Path("skiplists"))).rules
    ] == selectors


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hello", "is in no known format"),
        ("skip_tests = {\n'a': [", "source:2: not valid Python"),
        ('{"a": [', "source:1: not valid JSON"),
        ("not (a or b", "unbalanced"),
        ("not a and b", "a table can only leave tests out"),
    ],
)
def test_bad_sources(cli, text, message):
    done = cli("import", write("source", text), "--write")
    assert done.status == 2
    assert message in done.err
    assert table_files(Path("skiplists")) == []


@pytest.mark.parametrize("line", ["a.py::TestA::", "a.py::test_b[cut sho", "~~a.py::test_b~~"])
def test_an_id_that_is_cut_short_or_struck_out_is_left_out(cli, line):
    out, rows = imported(cli, write("pasted.txt", f"{line}\na.py::test_k=3,4_[1, 2]_cuda"))
    assert [row.partition(" [")[0] for row in rows] == ["skip a.py::test_k=3,4_[1, 2]_cuda"]
    assert "pasted.txt:1: not imported" in out


def test_every_k_of_a_script_is_read(cli):
    script = """pytest -k "not test_a" a.py\npytest -k 'not TestB::test_b' b.py"""
    _, rows = imported(cli, write("ci.sh", script))
    assert [row.split()[1] for row in rows] == ["*::test_a", "*::TestB*::test_b"]


def test_when_narrows_the_sources_conditions_and_never_replaces_them(cli):
    source = {"test_a (m.A)": ["", ["xpu"]], "test_b (m.B)": ["", ["win"]]}
    out, rows = imported(cli, write("d.json", json.dumps(source)), "--when", "platform=rocm")
    assert rows == ["skip *::B*::test_b [platform is rocm and os is windows] Disabled"]
    assert "1 not imported" in out
