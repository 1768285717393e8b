import json
import re
from pathlib import Path

import pytest

from runner.table.loader import load_table, table_files
from tests.support import entries, store_run, write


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


def selectors():
    return [str(rule.selector) for rule in load_table(table_files(Path("skiplists"))).rules]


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
    assert rows == [
        f"skip *::test_a* {when} wrong result, at times",
        f"skip *::*TestD*::test_d* {when} beside",
        "skip *::test_e_* [os is windows and torch is 2.10] Imported from pytorch_2.10.py",
    ]
    for remark in (
        "py:4: not imported: duplicate key 'nn'",
        "(1 name: test_lost)",
        "py:9: not imported: a missing comma fused test_b and test_c",
        "py:12: commented out",
        "py:14: not imported",
        "EXCLUDED_TEST_MODULES",
        "upstream's disabled tests",
    ):
        assert remark in out
    assert "7 items: 3 new, 0 already listed, 4 not imported" in out


def test_a_module_key_narrows_nothing_and_a_run_does(cli):
    tests = ["test_cuda.py::T::test_a", "test_torch.py::T::test_b_cpu", "other.py::T::test_b"]
    store_run("run", dict.fromkeys(tests, "passed"))
    source = 'skip_tests = {"common": {"torch": ["test_a", "test_b", "test_c"]}}'
    imported(cli, write("generic.py", source), "--run", "run")
    assert selectors() == [tests[0], "test_torch.py::test_b*", tests[2], "*::test_c*"]


def test_therocks_excluded_modules(cli):
    source = """
        from skip_tests.create import get
        EXCLUDED_TEST_MODULES: list[str] = ["nn/test_a",  # hangs
            "distributed/rpc"]
        print(list(EXCLUDED_TEST_MODULES))
    """
    out, _ = imported(cli, write("runner.py", source))
    assert selectors() == ["nn/test_a*", "distributed/rpc/*"]
    assert "0 not imported" in out


@pytest.mark.parametrize(
    ("comment", "reason", "issue"),
    [
        ("# slow, see https://example.com/7.", "slow", "https://example.com/7"),
        ("# https://example.com/7", "Imported from g.py", "https://example.com/7"),
        ("# wrong (https://example.com/7)", "wrong", "https://example.com/7"),
        ("# ----------", "Imported from g.py", ""),
        ("# =====\n# --- no fp64 ---\n######", "no fp64", ""),
    ],
)
def test_a_comment_gives_the_reason_and_the_issue(cli, comment, reason, issue):
    source = f'skip_tests = {{"common": {{"nn": [\n# old\n"test_a",\n{comment}\n"test_b"]}}}}'
    imported(cli, write("g.py", source))
    fields = load_table(table_files(Path("skiplists"))).rules[-1].entry.fields
    assert fields.reason == reason
    assert fields.issue == issue


def test_xpu_skip_dict(cli):
    source = """
        skip_dict = {
            f"{PYTORCH_TEST_DIR}/test_a.py": ("_jiterator_", "test_b[torch.float16-True]"),
            "../../../../test/distributed/test_c.py": ("test_c.py::",),
            "test_d_xpu.py": ("test_d", ":test_e", "test_other.py::"),
        }
    """
    out, rows = imported(cli, write("skip_list_win.py", source))
    assert selectors() == [
        "test_a.py::*_jiterator_*",
        "test_a.py::test_b[torch.float16-True]",
        "distributed/test_c.py",
        "test_d_xpu.py::test_d*",
    ]
    assert "[platform is xpu and os is windows]" in rows[0]
    assert "':test_e' skipped nothing" in out


@pytest.mark.parametrize(
    ("path", "given", "folder"),
    [
        ("extended/skip_list.py", "", "extended/"),
        ("test/xpu/extended/skip_list.py", "test/xpu/extended", "extended/"),
        ("repo/test/xpu/more/skip_list.py", "repo", "more/"),
        ("lists/more/skip_list.py", "lists", "more/"),
        ("lists/skip_list.py", "", ""),
    ],
)
def test_xpu_keys_are_relative_to_the_lists_folder(cli, path, given, folder):
    write(path, 'skip_dict = {"test_a.py": ("test_a",), "../../../../../test/b.py": ("test_b",)}')
    imported(cli, given or path)
    assert selectors() == [f"{folder}test_a.py::test_a*", "b.py::test_b*"]


def test_a_bad_key_gets_one_line(cli):
    names = [f"test_{number}" for number in range(40)]
    write("skip_list.py", f"skip_dict = {{'test_a.py test_b.py': {names}}}")
    done = cli("import", "skip_list.py")
    assert done.status == 2
    assert done.err.count("not imported") == 1
    assert "40 names" in done.err


def test_easybuild(cli):
    source = """
        excluded_tests = {
            '': ['doctests', 'nn/test_a'] + ['test_b_'],
            'POWER': ['test_c'],  # no VSX
            'Sparc': ['test_d'],
        }
        excluded_tests[''].append('test_e')
    """
    store_run("run", dict.fromkeys(["nn/test_a.py::test_x", "nn/test_ab.py::test_x"], "passed"))
    out, rows = imported(cli, write("PyTorch.eb", source), "--run", "run")
    assert selectors() == ["doctests", "nn/test_a.py", "test_b_*", "test_c*"]
    assert rows[-1] == "skip test_c* [arch is ppc*] no VSX"
    assert "'nn/test_a' also hid 1 test, which will now run: nn/test_ab.py::test_x" in out
    assert "6 items: 4 new, 0 already listed, 2 not imported" in out


def test_an_issues_rows(cli):
    source = """
        It fails since Monday: a.py::TestA::test_a
        ```
        Cases:
        op_ut,third_party.torch-xpu-ops.test.xpu.nn.test_a_xpu.TestA,test_a[1,2]
        ~~op_ut,third_party.torch-xpu-ops.test.xpu.test_b_xpu.TestB,test_fixed~~
        xpu_distributed,test.distributed.test_c.TestC,test_c
        op_ut,,test_d_xpu
        ```

        op_ut,test_e.TestE,test_after_the_gap
    """
    out, rows = imported(cli, write("issue.md", source))
    assert [row.partition(" Imported")[0] for row in rows] == [
        "fail nn/test_a_xpu.py::TestA::test_a[1,2] [platform is xpu]",
        "fail distributed/test_c.py::TestC::test_c [platform is xpu]",
    ]
    assert all(name in out for name in ("test_fixed", "test_d_xpu", "test_after_the_gap"))


def test_disabled_tests_in_both_forms(cli):
    source = {
        "test_a (__main__.TestA)": ["1", "https://example.com/1", ["rocm", "inductor"]],
        "test_b_npu (jit.test_b.TestBPRIVATEUSE1)": ["", [""]],
        "test_c_(1) (__main__.TestC.Sub)": ["", ["A2"]],
        "test_d (__main__.TestD)": ["", ["asan"]],
    }
    names = ("test_a_cpu_float32", "test_a_cpu", "test_a_out_float32")
    store_run("run", {f"a.py::TestACPU::{name}": "" for name in names})
    out, rows = imported(cli, write("disabled.json", json.dumps(source)), "--run", "run")
    assert rows == [
        "skip *::TestA*::test_a [platform is rocm] Disabled",
        "skip *::TestA*::test_a_cpu_float32 [platform is rocm] Disabled",
        "skip *::TestA*::test_a [suite is inductor] Disabled",
        "skip *::TestA*::test_a_cpu_float32 [suite is inductor] Disabled",
        "skip *::TestBNPU*::test_b_npu [] Disabled",
        "skip *::TestBPRIVATEUSE1*::test_b_npu [] Disabled",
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


def test_a_name_stays_a_substring_until_a_run_narrows_it(cli):
    names = ["test_Conv", "test_fs", "test_b", "test_c", "TestD"]
    source = write("generic.py", f'skip_tests = {{"common": {{"nn": {names}}}}}')
    store_run("old", {"nn.py::T::test_other": "passed"})
    out, _ = imported(cli, source, "--run", "old")
    assert selectors() == [*(f"*::{name}*" for name in names[:4]), "*::*TestD*"]
    assert all(f"  generic.py:1: {name}\n" in out for name in names)
    tests = ["nn.py::T::test_Conv1d", "mp.py::T::test_fs", "fsdp.py::T::test_fsdp"]
    imported(cli, source, "--run", store_run("new", dict.fromkeys(tests, "")), "--replace")
    assert {"nn.py::test_Conv*", "mp.py::T::test_fs", "*::test_b*"} < set(selectors())
    assert "*::test_fs*" not in selectors()


def test_a_run_that_skipped_a_file_narrows_its_prefix(cli):
    run = store_run("run", dict.fromkeys(["test_a.py", "test_ab.py"], ""))
    out, _ = imported(cli, write("ci.sh", "python run_test.py -x test_a"), "--run", run)
    assert selectors() == ["test_a.py"]
    assert "also hid 1 file, which will now run: test_ab.py" in out


def test_blocklists(cli):
    source = """
        LOONGARCH64_BLOCKLIST = [
            # no vector unit
            "nn/test_a",
        ]
        WINDOWS_BLOCKLIST = ["test_b"]
        ROCM_BLOCKLIST = ["test_c"]
        RUN_PARALLEL_BLOCKLIST = ["test_d"] + OTHERS
        ACME_BLOCKLIST = ["test_e"]
    """
    run = store_run("run", {f"{file}.py::test_x": "" for file in ("nn/test_a", "test_b", "test_c")})
    out, rows = imported(cli, write("run_test.py", source), "--run", run)
    assert sorted(row.partition(" Imported")[0] for row in rows) == [
        "skip nn/test_a.py [arch is loongarch64] no vector unit",
        "skip test_b.py [os is windows]",
        "skip test_c.py [platform is rocm]",
        "skip test_e* [platform is acme]",
    ]
    assert "left out RUN_PARALLEL_BLOCKLIST" in out
    assert "'acme' is taken for the name of a platform" in out


@pytest.mark.parametrize(
    ("regex", "expected"),
    [
        (".*-int8-.*$", ["test_x[*-int8-*]"]),
        ("16-", ["test_x[16-*]"]),
        (r"^(?:1|2\.5)-f[ab]$", [f"test_x[{n}-f{c}]" for n in ("1", "2.5") for c in "ab"]),
        (r"\d+-int8", ["test_x[16-int8-a]"]),
        (r"\d+-int4", []),
        ("(", []),
    ],
)
def test_a_regular_expression_is_converted_or_named(cli, regex, expected):
    run = store_run("run", {f"a.py::test_x[{case}]": "" for case in ("16-int8-a", "x-16-int8")})
    source = write("list.txt", f'test/a.py::test_x[r"{regex}"]@regexp\nb.py::test_y')
    out, _ = imported(cli, source, "--run", run)
    assert sorted(selectors()) == [*(f"a.py::{name}" for name in expected), "b.py::test_y"]
    assert ("list.txt:1: not imported" in out) == (not expected)


STARTED = "Running a 1/1 ... [2026-01-01]\na.py::test_ok PASSED [0.1s] [ 9%]\n"


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (f"{STARTED}a.py::test_x Fatal Python error: Aborted", "a.py::test_x"),
        (f"{STARTED}2026-01-01T10:00:00.1Z a.py::test_x hi\nGot exit code 1", "a.py::test_x"),
        (f"{STARTED}a.py::test_x\nCommand took >30min, returning 124", "a.py::test_x"),
        (f"{STARTED}a.py::test_x\na 1/1 failed! Received signal: SIGKILL", "a.py::test_x"),
        (f"{STARTED}a.py::test_x\nGot exit code -6 (SIGABRT)\na.py::test_x PASSED", ""),
        (f"{STARTED}a.py::test_x FAILED\nGot exit code 1\na 1/1 failed!", "a.py::test_x"),
        (f"{STARTED}=== warnings ===\na.py::test_ok\n=== 1 passed ===\nGot exit code -11", ""),
        ("Running 2 items in this shard: a.py::test_x, a.py::test_y\nGot exit code -9", ""),
        ("Running nn/a 1/1 ... [x]\nImportError: no libfoo\nnn/a 1/1 failed!", "nn/a.py"),
        ("b 1/2 failed! Received signal: SIGSEGV", "b.py"),
        ("ERROR test/b.py - ModuleNotFoundError: No module named 'c'", "b.py"),
    ],
)
def test_a_log_gives_the_test_or_file_that_died(cli, log, expected):
    imported(cli, write("job.log", log))
    assert "|".join(selectors()) == expected


@pytest.mark.parametrize(
    "log", [f"{STARTED}a 1/1 failed! Received signal: SIGSEGV", "a 1/1 failed!"]
)
def test_a_failed_file_that_may_have_healthy_tests_is_named_and_not_skipped(cli, log):
    done = cli("import", write("job.log", log))
    assert done.status == 2
    assert "not imported: a.py failed" in done.err


@pytest.mark.parametrize(
    ("name", "whole", "damaged"),
    [
        ("ids.txt", "a.py::test_a\na.py::test_b", "a.py::test_a\na.py::test_b[cut"),
        ("ids.txt", "a.py::test_a\na.py::test_b", "Too many requests\na.py::test_a"),
        ("ids.txt", "a.py::test_a\na.py::test_b", "could not fetch a.py::test_a"),
        ("ids.txt", "a.py::test_a\na.py::test_b", "<html>ERROR a.py::test_a </html>"),
        ("a.log", "FAILED a.py::test_a\nFAILED a.py::test_b", "collected 2\na.py::test_a FAILED"),
        ("d.json", '{"a (m.T)": ["", []], "b (m.T)": ["", []]}', '{"a (m.T)": ["", []], "b": 1}'),
        ("l.py", "BLOCKLIST = ['test_a', 'test_b']", "BLOCKLIST = ['test_a', name()]"),
        ("l.py", "BLOCKLIST = ['test_a', 'test_b']", "BLOCKLIST = ['test_a']\nBLOCKLIST += more"),
        ("lists/b.py", "BLOCKLIST = ['test_b']", "404: Not Found"),
        ("lists/b.py", "BLOCKLIST = ['test_b']", ""),
    ],
)
def test_replace_removes_nothing_on_a_source_that_was_not_read_whole(cli, name, whole, damaged):
    write("lists/a.py", "BLOCKLIST = ['test_a']")
    source = write(name, whole).parts[0]
    assert "not read whole" not in imported(cli, source, "--replace")[0]
    before = selectors()
    write(name, damaged)
    assert "--replace removes nothing" in imported(cli, source, "--replace")[0]
    assert selectors() == before


def test_a_secret_in_a_log_reaches_neither_the_table_nor_the_terminal(cli, monkeypatch):
    monkeypatch.setenv("HUB_TOKEN", "hf_s3cr3t")
    log = """
        FAILED a.py::test_a[https://me:s3cr3t@host] - OSError: hf_s3cr3t has expired
        FAILED a.py::test_b[hf_s3cr3t]
        FAILED a.py with hf_s3cr3t
    """
    out, rows = imported(cli, write("job.log", log))
    assert sorted(selectors()) == [
        "a.py::test_a[https://me:(secret)@host]",
        "a.py::test_b[(secret)]",
    ]
    assert "s3cr3t" not in out + "".join(rows)


def test_expected_failure_folders(cli):
    write("dynamo_expected_failures/TestA.test_a", "a reason\n")
    write("dynamo_expected_failures/CPython313-test_math-MathTests.testDegrees", "")
    write("inductor_skips/TestB.test_b", "")
    imported(cli, "dynamo_expected_failures")
    assert imported(cli, "inductor_skips")[1] == [
        "fail */test_math.py::MathTests::testDegrees [suite is dynamo] Imported from "
        "dynamo_expected_failures",
        "fail *::TestA::test_a [suite is dynamo] a reason",
        "flaky *::TestB::test_b [suite is inductor] Imported from inductor_skips",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a.py::test_a[x-1:2] FAILED [ 7%] a.py::test_b PASSED [100%]", "a.py::test_a[x-1:2]"),
        (
            "FAILED [0.2s] x/pytorch/test/nn/a.py::T::test_a - see b.py::test",
            "nn/a.py::T::test_a",
        ),
        ("2026-08-01T10:00:00.1Z FAILED CONSISTENTLY: test/a.py::T::test_a", "a.py::T::test_a"),
        ("- `test\\nn\\a.py::test_a[1, (2, 3)]`, a.py::T.", "nn/a.py::test_a[1, (2, 3)]|a.py::T"),
        ("a.py::test_<function f at 0x7f12ab>_cpu FAILED", "a.py::test_<function f at 0x>_cpu"),
        ("test_x (__main__.T.test_x) ... FAIL\ntest_y (m.T) ... ok", "*::T::test_x"),
        ("ERROR: test_x (m.T)\ntest_y (m.T) ... skipped 'ERROR here'", "*::T::test_x"),
        ("a.py::test_a SKIPPED [0.1s] (ERROR in setup)\na.py::test_b XFAIL", ""),
        ("[gw0] [ 5%] PASSED a.py::test_a\n[gw1] [ 9%] ERROR a.py::test_b", "a.py::test_b"),
        ("a.py::test_a ('RERUN', {'yellow': True}) [0.1s]\na.py::test_a PASSED", ""),
        (
            "a.py::test_a noise\nmore\nFAILED [0.1s] [ 50%]\na.py::test_b noise",
            "a.py::test_a",
        ),
        ("=== warnings summary ===\na.py::test_a\nFAILED a.py::test_b", "a.py::test_b"),
        ("Running 2 items in this shard: a.py::test_a, a.py::test_b", ""),
        ("a.py::test_a FAILED\nRetrying single test...\na.py::test_a PASSED", ""),
        ("pytest -k 'not test_z' --deselect a.py::test_y\na.py::test_a FAILED", "a.py::test_a"),
        ("| a.py::test_a | failed |\n| a.py::test_b | passed |", "a.py::test_a"),
        ("a.py::test_a\nFAILED a.py::test_b - boom", "a.py::test_a|a.py::test_b"),
        ("a.py::test_a  # PASSED once\n# a.py::test_b", "a.py::test_a"),
        ("a.py::Te.test_a\na.py::Te:test_b", "a.py::Te::test_a|a.py::Te::test_b"),
        ("a.py :: TestA :: test_a\nb.py:TestB::test_b", "a.py::TestA::test_a|b.py::TestB::test_b"),
    ],
)
def test_pasted_ids_and_logs(cli, text, expected):
    imported(cli, write("pasted.txt", text))
    assert "|".join(selectors()) == expected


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


@pytest.mark.parametrize(
    "line",
    [
        *("a.py::TestA::", "a.py::test_b[cut sho", "~~a.py::test_b~~", "a.py::test_b [cuda]"),
        *("a.py::TestA test_b", "a.py::TestA\n  ::test_b", "a.py::TestA:\n - test_b"),
        *("| a.py::TestA | test_b |", "a.py::TestA,test_b", "a.py::TestA (test_b)"),
        *("a.py::Test A::test_b", "a.py::test_b_{x,y}", "a.py::test_b_int8/16"),
    ],
)
def test_a_damaged_id_is_named_and_left_out(cli, line):
    out, _ = imported(cli, write("pasted.txt", f"{line}\na.py::test_k=3,4_[1, 2]_cuda"))
    assert selectors() == ["a.py::test_k=3,4_[1, 2]_cuda"]
    assert "pasted.txt:1: not imported" in out


@pytest.mark.parametrize(
    ("script", "expected", "remark"),
    [
        ("-k 'not (_cpu and test_a)'", "*::*_cpu*test_a* *::test_a*_cpu*", "stays a pattern"),
        ("not (test_a or (test_b and not cpu))", "*::test_a*", "no selector can say"),
        ("-k 'not test_a and not TestB::test_b'", "*::test_a*", "skipped nothing"),
        ("pytest -k 'not TestA' a.py\npytest -k 'not b' b.py", "a.py::*TestA* b.py::*b*", ""),
        ("pytest a.py -k 'not test_a' -k 'not test_b'", "*::test_b*", "only the last -k"),
        ("pytest a.py::test_a --ignore=test/jit --ignore b.py -x c.py", "jit/* b.py", ""),
        ('O="$O --deselect $SRC/test/a.py::T --ignore-glob=*_x.py"', "a.py::T* *_x.py", ""),
        ('addopts = ["--deselect", "a.py::test[1 2]", "--ignore=b"]', "a.py::test[1 2] b/*", ""),
        ("- run: pytest \\\n  --ignore a.py \\\n  -m 'not slow'", "a.py", "cannot name markers"),
        ("# --ignore a.py\n--ignore b.py\n--ignore $MORE", "b.py", "holds a variable"),
        ("python test/run_test.py -x test_a nn/test_b --verbose", "test_a* nn/test_b*", ""),
        ("pytest --ignore a.py --ignore b.py\npytest -n0 b.py", "a.py", "line 2 runs b.py"),
        ("if arm; then\n o+=(--ignore a.py)\nfi\npytest --ignore b.py", "b.py", "shell condition"),
        ("[ $A ] && o+=(--ignore a.py)\npytest --ignore b.py", "b.py", "shell condition"),
        ("pip install pytest\nif on; then pytest --ignore b.py; fi", "b.py", ""),
        ("echo it's time\nflake8 --ignore E501\npytest --ignore 'b.py'", "b.py", ""),
    ],
)
def test_scripts(cli, script, expected, remark):
    out, _ = imported(cli, write("ci.sh", script))
    assert " ".join(selectors()) == expected
    assert remark in out


def test_replace_mirrors_the_source(cli):
    def publish(**links):
        source = {f"{name} (m.T)": [link, []] for name, link in links.items()}
        return write("disabled.json", json.dumps(source))

    own = write("skiplists/own.yaml", entries("tests: '*::T*::test_own'"))
    mirror = Path("skiplists/imported-disabled.yaml")
    imported(cli, publish(test_kept="", test_gone="", test_moved="http://a/1", test_own=""))
    mirror.write_text("# nightly\n" + re.sub(r"added: .*", "added: 2020-01-02", mirror.read_text()))
    mirror_before, own_before = mirror.read_text(), own.read_text()
    source = publish(test_kept="", test_moved="http://a/2", test_new="")
    assert "-      - '*::T*::test_gone'" in cli("import", source, "--replace").out
    assert cli("import", write("disabled.json", "<html>"), "--replace", "--write").status == 2
    assert mirror.read_text() == mirror_before
    assert own.read_text() == own_before
    imported(cli, publish(test_kept="", test_moved="http://a/2", test_new=""), "--replace")
    rows = [(r.selector.name, r.entry.fields) for r in load_table([mirror]).rules]
    assert [(name, fields.issue, fields.added < "2021") for name, fields in rows] == [
        ("test_kept", "", True),
        ("test_moved", "http://a/2", True),
        ("test_new", "", False),
    ]
    assert mirror.read_text().startswith("# nightly\n")
    imported(cli, publish(), "--replace")
    assert selectors() == ["*::T*::test_own"]


def test_when_narrows_the_sources_conditions_and_never_replaces_them(cli):
    source = {"test_a (m.A)": ["", ["xpu"]], "test_b (m.B)": ["", ["win"]]}
    out, rows = imported(cli, write("d.json", json.dumps(source)), "--when", "platform=rocm")
    assert rows == ["skip *::B*::test_b [platform is rocm and os is windows] Disabled"]
    assert "1 not imported" in out


def test_when_meets_a_range_or_a_pattern(cli):
    source = write("pytorch_2.12.py", 'skip_tests = {"gfx94": {"nn": ["test_a"]}}')
    _, [row] = imported(cli, source, "--when", "arch=gfx942", "--when", "torch=>=2.12.1")
    assert "[arch is gfx942 and torch is 2.12,>=2.12.1]" in row
