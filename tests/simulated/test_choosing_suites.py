"""Which suite a file runs in, under `probe` and `--include`."""

import re
import shlex

import pytest

from tests.support import entries, store_run


def files_by_suite(output):
    """What a dry run would start."""
    suites = {}
    for line in output.splitlines():
        if opening := re.match(r"(\w+): \d+ files? ", line):
            files = suites[opening[1]] = []
        elif line.startswith("  "):
            files.append(line.strip())
    return suites


def test_a_wildcard_stays_within_the_files_of_its_suite(fake):
    fake.add_tests("distributed/test_ranks.py", "def test_a(): pass")
    fake.add_tests("test_torch.py", "def test_a(): pass")
    table = entries(
        "tests: '*::test_a', when: {suite: inductor}",
        "tests: test_green.py::test_b, when: {suite: slow}",
        "tests: distributed/test_ranks.py::test_a",
    )
    fake.write("skiplists/table.yaml", table)
    assert files_by_suite(fake.run("probe", "--dry-run").out) == {
        "distributed": ["distributed/test_ranks.py"],
        "inductor": ["test_torch.py"],
        "slow": ["test_green.py"],
    }
    named = fake.run("probe", "inductor", "--dry-run")
    assert files_by_suite(named.out) == {"inductor": ["test_torch.py"]}


def test_a_pasted_id_is_probed_where_its_entry_applies(fake):
    fake.write("skiplists/t.yaml", entries("tests: test_green.py::test_a, when: {suite: slow}"))
    done = fake.run("probe", "--ids", fake.write("ids", "test_green.py::test_a"), "--dry-run")
    assert files_by_suite(done.out) == {"slow": ["test_green.py"]}


@pytest.mark.slow
def test_a_skip_that_passes_alone_comes_with_the_command_that_tries_it_in_order(fake):
    body = """
        import os
        state = []
        def test_a_pollutes(): state.append(1)
        def test_b_crashes(): state and os.abort()
    """
    fake.add_tests("test_order.py", body)
    fake.write("skiplists/table.yaml", entries("tests: test_order.py::test_b_crashes"))
    out = fake.run("probe").out
    assert "3/3 passed; tried alone" in out
    prune, run = re.findall(r": torchgate (.*)", out)
    assert fake.torchgate(*shlex.split(prune)).status == 0
    assert fake.torchgate(*shlex.split(run)).status == 1
    assert fake.results("test-results-in-order/default").status("test_b_crashes") == "regression"


def test_a_file_of_another_suite_comes_with_the_command_that_runs_it(fake):
    fake.add_tests("test_quantization.py", "def test_a(): pass")
    done = fake.run("run", "dynamo", "--alongside=dynamo", "--include", "test_quantization")
    assert done.err.endswith(
        "--include test_quantization is not in the suite dynamo; "
        "run it with: torchgate run default --include test_quantization\n"
    )


def test_a_file_of_no_suite_comes_with_a_suite_that_runs_it(fake):
    fake.add_tests("test_quantization.py", "def test_a(): pass")
    fake.write("skiplists/suites.yaml", "version: 1\nsuites: {default: {files: test_green}}")
    done = fake.run("run", "default", "--include", "test_quantization")
    assert "no suite has it" in done.err
    fake.write("skiplists/suites.yaml", f"version: 1\n{done.err.split('`')[1]}")
    assert fake.run("run", "extra", "--include", "test_quantization").status == 0


def test_the_note_on_excluded_onnx_files_names_their_flag(cli):
    store_run("run", {"onnx/test_export.py": "excluded", "test_a.py::test_a": "passed"})
    assert '`suites: {onnx: {files: "onnx/*", flags: --onnx}}`' in cli("report", "run").out


@pytest.mark.slow
def test_run_needs_a_match_in_one_of_its_suites_and_that_match_must_run(fake):
    fake.add_tests("distributed/test_ranks.py", "def test_c(): __import__('pytest').skip('no')")
    assert fake.run("run", "distributed", "default", "-k", "test_a").status == 0
    assert fake.run("run", "distributed", "default", "-k", "test_a or test_c").status == 3
    assert fake.run("run", "distributed", "default", "-k", "test_none").status == 2


def test_a_named_file_that_run_test_excludes_is_refused_before_any_other_runs(fake):
    fake.add_tests("test_xpu.py", "")
    done = fake.run("run", "default", "--include", "test_green", "test_xpu", "--jobs", 1)
    assert done.status == 2
    assert "excludes test_xpu.py on this machine; leave such files out of --include" in done.err
    assert "test_xpu.py needs --xpu" in done.err
    assert not (fake.folder / "test-results/default/logs").exists()


def test_a_dry_run_marks_the_files_that_run_test_excludes(fake):
    fake.add_tests("test_xpu.py", "")
    done = fake.run("run", "default", "--include", "test_green", "test_x*", "--dry-run")
    assert done.out.startswith("default: 1 file (and 1 that run_test.py excludes) ")
    assert files_by_suite(done.out) == {
        "default": ["test_green.py", "test_xpu.py (excluded by run_test.py)"]
    }
