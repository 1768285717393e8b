"""Running a suite with `part_of`."""

import shutil

import pytest

from tests.simulated.test_operators import OP_TESTS
from tests.support import ROOT, entries, finish, interrupt

QUICK = ("--retries", 0)


def define(fake, suites, folder="skiplists"):
    fake.write(f"{folder}/suites.yaml", f"version: 1\nsuites: {{{suites}}}\n")


def test_a_part_is_recorded_as_its_parent_in_a_folder_of_its_own(fake):
    fake.add_tests("test_red.py", "def test_a(): assert 0\ndef test_ab(): 1\ndef test_c(): 1\n")
    fake.write("skiplists/t.yaml", entries("when: {suite: default}, tests: test_red.py::test_a"))
    define(fake, "pr: {part_of: default, files: test_red, select: test_a or test_b}")
    assert fake.run("run", "pr").last_line == "PASS: 1 passed (narrowed: the part pr)"
    run = fake.results("test-results/pr")
    assert run.statuses() == {"test_a": "deselected", "test_ab": "passed"}
    assert run.report["suite"] == "default"
    assert "(test_a or test_b) and (c)" in fake.run("run", "pr", "-k", "c", "--dry-run").out


@pytest.mark.parametrize(
    ("part", "options", "error"),
    [
        ("files: test_gren", [], "test_gren.py, which is no file of default; did you mean"),
        ("files: test_green", ["--include", "test_red"], "test_red is not in the suite pr"),
        ("ops: erf", ["--op", "sin"], "run default with them instead"),
    ],
)
def test_what_lies_outside_the_part_or_its_parent_is_refused(fake, part, options, error):
    fake.add_tests("test_red.py", "")
    define(fake, f"pr: {{part_of: default, {part}}}")
    done = fake.run("run", "pr", *options)
    assert done.status == 2
    assert error in done.err


@pytest.mark.slow
def test_a_part_by_operator_takes_a_dtype_and_names_a_misspelt_operator(fake):
    fake.add_tests("test_kernels.py", OP_TESTS)
    define(fake, "pr: {part_of: default, ops: [erf, div, erff]}")
    done = fake.run("run", "pr")
    assert done.status == 3
    assert "in suite 'pr', the operator erff matches no test; did you mean erf" in done.out
    done = fake.run("run", "pr", "--dtype", "half")
    assert done.last_line == "PASS: 2 passed (narrowed: the part pr, --dtype)"


@pytest.mark.slow
def test_a_part_of_a_root_is_planned_sharded_resumed_and_rerun(fake):
    define(fake, "ours: {root: ../tests}, pr: {part_of: ours, select: quick, shards: 2}")
    source = "import os\ndef test_quick(): assert not os.path.exists({!r})\ndef test_slow(): 1\n"
    broken = fake.write("state/broken", "")
    for name in "ab":
        fake.write(f"tests/test_{name}.py", source.format(str(broken)))
    assert fake.torchgate("plan", "pr").status == 0
    first, second = (("run", "pr", "--plan", "plan.json", "--shard", f"{n}/2") for n in (1, 2))
    assert fake.run(*first, *QUICK).status == 1
    broken.unlink()
    interrupt(fake.folder / "test-results/pr-1of2")
    assert fake.run(*first, *QUICK, "--resume").status == 1
    assert fake.run("run", "pr", "--rerun", "test-results").status == 0
    assert fake.run(*second).status == 0
    merged = fake.torchgate("report", "test-results", "--plan", "plan.json")
    assert merged.last_line == "PASS: 1 passed, 1 recovered (narrowed: the part pr)"
    assert fake.run(*second, "-k", "test_").status == 0
    merged = fake.torchgate("report", "test-results", "--plan", "plan.json")
    assert "pr-2of2 ran only part of its plan" in merged.out


@pytest.mark.slow
def test_under_nox_a_part_has_a_session_and_the_nightly_for_its_baseline(fake):
    shutil.copy(ROOT / "docs/examples/noxfile.py", fake.folder)
    fake.add_tests("test_red.py", "def test_a(): assert 0\ndef test_b(): 1\n")
    define(fake, "pr: {part_of: default, files: test_red}", "ci/skiplists")

    def nox(sessions, *options):
        words = ["-s", *sessions.split(), "--", *fake.target, *QUICK, *options]
        return finish(fake.start(*words, module="nox"))

    both = nox("default pr", "--out", "last-night")
    assert both.last_line == "FAIL: 2 regressions (narrowed: the part pr)"
    shutil.rmtree(fake.folder / "last-night/pr")
    done = nox("pr", "--baseline", "last-night", "--new-only", "--maxfail", 5)
    assert done.last_line.startswith("PASS: 1 passed (--new-only: 1 finding does not fail")


def test_check_refuses_a_pattern_of_a_part_that_run_would_refuse(fake):
    define(fake, "pr: {part_of: default, files: test_gren}")
    done = fake.run("check")
    assert done.status == 2
    assert "suite 'pr' names test_gren.py, which is no file of default" in done.err


@pytest.mark.slow
def test_a_rerun_that_lacks_a_test_does_not_suggest_resume(fake):
    fake.add_tests("test_red.py", "def test_a(): assert 0\ndef test_c(): 1\n")
    define(fake, "pr: {part_of: default, files: test_red, select: test_a or test_c}")
    assert fake.run("run", "pr", *QUICK).status == 1
    define(fake, "pr: {part_of: default, files: test_red, select: test_c}")
    done = fake.run("run", "--rerun", "test-results/pr")
    assert done.status == 3
    assert "they may be gone, so run the suite" in done.out
