"""`add` lists what the evidence supports: only what failed, and only where it failed."""

import shutil
import subprocess
from pathlib import Path

import pytest

from runner.model.selectors import Expect, Selector
from runner.store.discovery import find_results
from runner.support import shell
from runner.table.model import EntryFields, Table
from runner.upkeep.evidence import Evidence
from runner.upkeep.guard import guarded
from runner.upkeep.proposal import NewLine, Proposal
from tests.support import CPU, GFX942, Folder, entries, needs_git, store_run, write
from tests.unit.test_add_and_prune import rules

TEST = "a.py::test_a"
SEGFAULT = "crash:crash (SIGSEGV)"


def on(release, facts=CPU):
    return facts.updated({"torch": f"{release}.0"})


@pytest.mark.parametrize(
    ("by_release", "lines"),
    [
        ("passed failed failed", ["fail >=2.13"]),
        ("failed passed passed", ["fail <2.13"]),
        ("passed failed passed", ["fail >=2.13,<2.14"]),
        ("failed passed crash", ["fail <2.13", "skip >=2.14"]),
        ("expected_failure unexpected_success unexpected_success", ["pass >=2.13"]),
        ("failed failed failed", ["fail"]),
        ("skipped failed failed", ["fail"]),
    ],
)
def test_a_release_is_named_only_if_releases_differ(cli, by_release, lines):
    for minor, outcome in enumerate(by_release.split(), 12):
        for arch in ("gfx942", "gfx950"):
            facts = on(f"2.{minor}", GFX942.updated({"arch": arch}))
            store_run(f"runs/{minor}-{arch}", {TEST: outcome, "a.py::ok": "passed"}, facts)
    cli("add", "runs", "--write")
    said = [line.replace(f" {TEST} when platform is rocm", "") for line in rules()]
    assert [line.replace(" and torch is", "") for line in said] == lines
    assert cli("report", "runs").status == 0


def test_a_file_that_fails_to_import_on_one_release_runs_on_the_other(cli):
    store_run("runs/old", {TEST: "passed"}, on("2.12"))
    store_run("runs/new", {"a.py": "error:ImportError: no module", "b.py::t": "passed"}, on("2.13"))
    cli("add", "runs", "--write")
    assert rules() == ["fail a.py when platform is cpu and torch is >=2.13"]


def test_a_function_is_listed_without_the_method_of_its_name(cli):
    store_run("run", {"a.py::test_add": SEGFAULT, "a.py::TestOps::test_add": "passed"})
    cli("add", "run", "--write")
    assert cli("report", "run").last_line == "PASS: 1 passed"


def test_a_star_in_an_id_does_not_hide_other_tests(cli):
    store_run("run", {"a.py::test_op[*]": SEGFAULT, "a.py::test_op[+]": "passed"})
    cli("add", "run", "--write")
    assert cli("report", "run").last_line == "PASS: 1 passed"


@pytest.mark.parametrize("suite", ["own", "default"])
def test_a_roots_file_and_pytorchs_file_of_one_name_stay_apart(cli, suite):
    write("skiplists/suites.yaml", "version: 1\nsuites: {own: {root: ../own}}")
    write("own/a.py", "")
    store_run("run", {TEST: SEGFAULT}, CPU.updated({"suite": suite}), has_root=suite == "own")
    cli("add", "run", "--write")
    assert rules() == [f"skip {TEST} when platform is cpu and suite is {suite}"]


def test_a_one_off_flake_is_listed_on_request_and_for_its_own_error_only(cli):
    store_run("run", {TEST: "failed:OSError: connection reset by peer,passed"})
    assert "select it with -k" in cli("add", "run", "--write").out
    assert rules() == []
    [advice] = [line for line in cli("report", "run").out.splitlines() if "as flaky:" in line]
    cli(*shell.split(advice)[3:])
    assert cli("report", "run", "--strict").status == 0
    done = cli("report", store_run("later", {TEST: SEGFAULT}))
    assert done.status == 1
    assert "add `error: SIGSEGV` to the entry of skiplists/cpu-failures.yaml:9" in done.out


@pytest.mark.parametrize("why", ["strict", "over the limit", "twice"])
def test_a_flake_that_fails_a_run_or_recurs_is_listed(cli, why):
    if why == "over the limit":
        write("skiplists/suites.yaml", "version: 1\ndefaults: {max_recovered: 0}")
    for night in range(2 if why == "twice" else 1):
        store_run(f"runs/{night}", {TEST: f"{SEGFAULT},passed"}, strict=why == "strict")
    cli("add", "runs", "--write")
    assert "expect: flaky\n    error: SIGSEGV\n" in Path("skiplists/cpu-failures.yaml").read_text()
    assert cli("report", "runs/0", "--strict").status == 0


def test_a_new_error_of_a_flaky_test_is_added_to_what_it_allows(cli):
    write("skiplists/t.yaml", entries(f"expect: flaky, error: reset, tests: {TEST}"))
    cli("add", store_run("run", {TEST: "failed:KeyError: something else"}), "--write")
    cli("report", "run")
    assert Folder("test-results").status(TEST) == "flaky"


@needs_git
def test_additions_on_two_branches_merge(cli):
    table = Path("skiplists/cpu-failures.yaml")
    cli("add", store_run("base-run", {"m.py::test_m": "failed:boom"}), "--write")
    shutil.copy(table, "base")
    for branch in "az":
        shutil.copy("base", table)
        cli("add", store_run(f"run-{branch}", {f"{branch}.py::test": "failed:bang"}), "--write")
        shutil.copy(table, branch)
    assert subprocess.call(["git", "merge-file", table, "base", "a"]) == 0
    assert [line.split()[1] for line in rules()] == ["a.py::test", "m.py::test_m", "z.py::test"]


@pytest.mark.parametrize("expect", [Expect.SKIP, Expect.FAIL, Expect.FLAKY])
def test_the_guard_withholds_a_line_that_covers_a_healthy_test(cli, expect):
    runs = find_results([store_run("run", {"a.py::T::bad": "failed", "a.py::T::good": "passed"})])
    wide, exact = (
        Proposal(added=[NewLine(Path("t.yaml"), EntryFields(text, expect), Selector.of(text))])
        for text in ("a.py::T", "a.py::T::bad")
    )
    safe = guarded([wide, exact], Evidence(runs, Table()), Table())
    assert list(safe.withheld) == [wide]
    assert [str(rule.selector) for rule in safe.table.rules] == ["a.py::T::bad"]
