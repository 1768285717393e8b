"""The printed next steps do what they promise."""

import re
from pathlib import Path

import pytest

from runner.support import shell
from tests.support import GFX942, entries, store_run, write

GFX950 = GFX942.updated({"arch": "gfx950"})
TEST = "test_a.py::test_x"


def test_the_accept_command_leaves_a_passing_family_green(cli):
    store_run("night/gfx942", {TEST: "failed:boom"}, GFX942)
    store_run("night/gfx950", {TEST: "passed"}, GFX950)
    store_run("night/other", {"test_b.py::test_y": "passed"}, GFX950.updated({"suite": "smoke"}))
    [command] = re.findall(r"accept: +torchgate (.*)", cli("report", "night").out)
    assert command == "add night --write"
    cli(*shell.split(command))
    assert cli("report", "night").status == 0


def test_of_several_pasts_the_oldest_is_told_with_its_family(cli):
    for night, outcomes in enumerate(["passed passed", "passed failed", "failed failed"]):
        for facts, outcome in zip((GFX942, GFX950), outcomes.split(), strict=True):
            started = 1e9 + night * 86_400
            store_run(f"nights/{night}/{facts.arch}", {TEST: outcome}, facts, started=started)
    cli("history", "add", "nights")
    text = cli("report", "nights/2", "--history", "history.db").out
    assert re.findall(r"on \w+: failing since [\d-]+", text) == [
        "on gfx950: failing since 2001-09-10"
    ]


def test_the_xpass_results_of_one_entry_are_one_group(cli):
    table = entries("expect: fail, tests: 'a.py::test_*'", "expect: fail, tests: b.py::test_b")
    write("skiplists/table.yaml", table)
    tests = [f"a.py::test_{number}" for number in range(8)]
    store_run("run", dict.fromkeys([*tests, "b.py::test_b"], "passed"))
    out = cli("report", "run").out
    assert "   8 x Passes now: why\n       a.py::test_0   and 7 more\n" in out
    assert out.count("remove skiplists/table.yaml:3\n") == 1
    assert out.count("remove skiplists/table.yaml:4\n") == 1


@pytest.mark.parametrize(
    ("message", "package"),
    [
        ("No module named 'xdoctest'", "xdoctest"),
        ("ImportError: Please install pulp package. See its page.", "pulp"),
        ("RuntimeError: triton package is not installed", "triton"),
        (
            "RuntimeError: Encountered an OpInfo test with use_subtests=True and pytest-subtests "
            "is not installed. The feature will not work correctly within pytest without it.",
            "pytest-subtests",
        ),
    ],
)
def test_a_package_is_missing_in_pytorchs_own_words_too(cli, message, package):
    store_run("night", {"a.py::test_a": f"error:{message}"})
    assert f"  {package}: 1 test in 1 file fails\n" in cli("report", "night").out


def test_each_missing_package_has_one_line_ahead_of_the_causes(cli):
    def lacking(name):
        return f"error:ModuleNotFoundError: No module named '{name}'"

    results = {
        "a.py": lacking("scipy"),
        "b.py": lacking("scipy"),
        "c.py::test_a": lacking("scipy"),
        "c.py::test_b": lacking("yaml"),
        "c.py::test_c": lacking("yaml"),
        "c.py::test_d": lacking("torch._new_thing"),
    }
    for arch in (GFX942, GFX950):
        store_run(f"night/{arch.arch}", results, arch)
    lines = cli("report", "night", "--html", "report.html").out.splitlines()
    assert lines[2:7] == [
        "Missing packages",
        "  scipy: 2 files cannot be imported, and 1 test in 1 file fails",
        "  yaml: 2 tests in 1 file fail",
        "",
        "Regressions (12)",
    ]
    for path in ("test-results/summary.md", "report.html"):
        assert "yaml: 2 tests in 1 file fail" in Path(path).read_text()


def test_accept_takes_a_files_own_failure_however_many_flakes_the_file_has(cli):
    flakes = {f"a.py::TestWithALongName::test_{n}": "failed:once,passed" for n in range(90)}
    red = {"a.py::test_first": "failed:boom", "a.py": "error:at exit", "a.py::test_last": "failed"}
    store_run("night", red | flakes)
    [command] = re.findall(r"accept: +torchgate (.*)", cli("report", "night").out)
    cli(*shell.split(command))
    assert cli("report", "night").last_line == "FAIL: 1 problem, 90 recovered"
