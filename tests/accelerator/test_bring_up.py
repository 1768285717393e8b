"""A platform's first days, on small device-generic files."""

import csv

import pytest

from tests.support import entries

GENERIC, NEIGHBOUR = "test_tg_generic.py", "test_tg_neighbour.py"
RUN = ["run", "default", "--include", GENERIC, NEIGHBOUR, "--jobs", 2, "--retries", 0]


def statuses(run, accelerator):
    """By each test's name, less the device."""
    return {
        name.replace(f"_{accelerator.device}", ""): status
        for name, status in run.statuses().items()
    }


@pytest.fixture(scope="module")
def first(new_project):
    """A project after its first run, with an empty table."""
    project = new_project()
    assert project.run(*RUN, "--out", "first").status == 1
    return project


def test_the_platform_is_detected_and_both_workers_work(first, accelerator):
    [run] = first.results("first/default").report["runs"]
    assert run["facts"]["platform"] == accelerator.platform
    assert run["facts"]["devices"] == str(accelerator.count)
    assert {worker for worker, *_ in run["spans"]} == {1, 2}


def test_every_device_class_runs_and_no_class_of_the_cpu(first, accelerator):
    run = first.results("first/default")
    assert all(f"_{accelerator.device}" in result["id"] for result in run.results)
    assert statuses(run, accelerator) == {
        "test_add_float32": "passed",
        "test_add_int64": "passed",
        "test_aborts": "regression",
        "test_broken": "regression",
        # A worker on a GPU sees that one only. OpenReg has no mask.
        "test_two_devices": "passed" if accelerator.platform == "openreg" else "skipped",
        "test_fast": "passed",
        "test_listed_as_slow": "skipped",
    }


def test_a_failure_or_a_skip_costs_no_new_process(first):
    journals = (first.folder / "first/default/logs").glob("*/*.jsonl")
    assert not any('"give_up"' in path.read_text() for path in journals)


def test_add_makes_the_next_run_green(first):
    assert first.torchgate("add", "first", "--write").status == 0
    assert first.run(*RUN).status == 0
    counts = first.results("test-results/default").report["counts"]
    assert counts["xfail"] == 1
    assert counts["deselected"] == 1
    assert counts["missing"] == 0


def test_parity_pairs_the_tests_with_those_of_the_cpu(first, accelerator):
    assert first.run(*RUN, "--fact", "platform=cpu", "--out", "cpu").status == 0
    done = first.torchgate("parity", "first", "--reference", "cpu", "--format", "csv")
    rows = csv.DictReader(done.out.splitlines())
    assert {row["here"].rpartition("::")[2]: row["cause"] for row in rows} == {
        f"test_aborts_{accelerator.device}": "our table",
        f"test_broken_{accelerator.device}": "our table",
        f"test_listed_as_slow_{accelerator.device}": "skipped by PyTorch",
    }


def test_placeholders_name_the_tests_of_any_class(project, accelerator):
    table = entries(
        f"tests: '{GENERIC}::TestFirst{{DEVICE}}::test_aborts_{{device}}'",
        f"expect: fail, tests: '{GENERIC}::TestSecond{{DEVICE}}::test_broken_{{device}}'",
    )
    project.write("skiplists/table.yaml", table)
    assert project.run("run", "default", "--include", GENERIC).status == 0
    found = statuses(project.results("test-results/default"), accelerator)
    assert found["test_aborts"] == "deselected"
    assert found["test_broken"] == "xfail"


def test_the_slow_suite_runs_what_upstream_lists(project, accelerator):
    assert project.run("run", "slow", "--include", NEIGHBOUR).status == 0
    assert statuses(project.results("test-results/slow"), accelerator) == {
        "test_fast": "skipped",
        "test_listed_as_slow": "passed",
    }


def test_multigpu_runs_the_tests_that_need_two_devices(project, accelerator):
    done = project.run("run", "multigpu", "--include", GENERIC)
    if accelerator.count < 2:
        assert done.status == 2
        assert "needs 2 accelerator device(s)" in done.err
    else:
        run = project.results("test-results/multigpu")
        assert done.status == 0
        assert statuses(run, accelerator) == {"test_two_devices": "passed"}


def test_the_health_check_notices_a_wrong_sum(project):
    project.write(
        "faulty/sitecustomize.py",
        """
        import sys

        if "computes a wrong sum" in " ".join(sys.orig_argv):
            import torch

            ones = torch.ones
            torch.ones = lambda *arguments, **options: ones(*arguments, **options) + 1
        """,
    )
    project.path += f":{project.folder / 'faulty'}"
    done = project.run("run", "default", "--include", NEIGHBOUR)
    assert done.status == 2
    assert ":0 computes a wrong sum" in done.err


def test_a_broken_operator_gets_one_entry_and_its_own_run(project):
    run = ["run", "default", "--include", "test_tg_operators.py", "--retries", 0]
    assert project.run(*run, BROKEN_OP="erf").status == 1
    found = {(r.get("op"), r.get("dtype")) for r in project.results("test-results/default").results}
    names = ("erf", "erfc", "div.floor_rounding", "_foreach_abs")
    assert found == {
        *((name, dtype) for name in names for dtype in ("bfloat16", "float32", "float64")),
        ("div.floor_rounding", None),
        ("nn.GELU", "float32"),
        (None, "float32,int64"),
    }
    assert "ops: [erf]" in project.torchgate("add", "test-results", "--write").out
    assert project.run(*run, "--op", "erf").last_line == "FAIL: 3 XPASS (narrowed: --op, --include)"
