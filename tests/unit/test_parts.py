"""A part is never the whole."""

import shutil
from pathlib import Path

import pytest

from runner.model.runs import Selection, Shard
from runner.store.plans import read_plan
from tests.support import GFX942, Folder, entries, needs_posix, store_run, write

GREEN, RED = {"a.py::test_a": "passed"}, {"a.py::test_a": "failed"}


def plan_for(cli, *options):
    cli("plan", "default", "--include", "a", "b", "--shards", 1, *options)
    return read_plan(Path("plan.json")).id


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"selection": Selection(keyword="a")}, "-k"),
        ({"selection": Selection(include=("a.py",))}, "--include"),
        ({"selection": Selection(exclude=("b.py",))}, "--exclude"),
        ({"shard": Shard(1, 2)}, "shard 1/2"),
    ],
)
def test_a_narrowed_run_says_so_in_every_report(cli, fields, cause):
    run = Folder(store_run("run", GREEN, **fields))
    assert run.report["narrowed"] == [cause]
    assert (
        (run.path / "summary.md").read_text().startswith(f"## PASS: 1 passed (narrowed: {cause})")
    )
    assert cli("report", "run", "--html", "a.html").last_line.endswith(f"(narrowed: {cause})")
    assert f"(narrowed: {cause})</h1>" in Path("a.html").read_text()
    shutil.copy(run.path / "junit.xml", "copy.xml")
    assert cli("report", "copy.xml").last_line == f"PASS: 1 passed (narrowed: {cause})"


@pytest.mark.parametrize(
    ("include", "keyword", "status"), [("a", "", 3), ("ab", "x", 3), ("ab", "", 0)]
)
def test_a_run_must_cover_its_plan(cli, include, keyword, status):
    files = tuple(f"{name}.py" for name in include)
    selection = Selection(keyword, files, plan=plan_for(cli))
    store_run("run", {f"{file}::test_x": "passed" for file in files}, selection=selection)
    assert cli("report", "run", "--plan", "plan.json").status == status


def test_plain_junit_never_stands_for_a_plan(cli):
    plan_for(cli)
    shutil.copy(store_run("whole", GREEN) / "junit.xml", "whole.xml")
    assert cli("report", "whole.xml", "--plan", "plan.json").status == 3
    short = store_run("short", GREEN, selection=Selection("x", short_of_plan=True))
    shutil.copy(short / "junit.xml", "short.xml")
    assert cli("report", "short").status == cli("report", "short.xml").status == 3


def test_a_plan_names_the_families_that_it_expects(cli):
    plan = Selection(
        plan=plan_for(cli, "--family", "arch=gfx942", "--family", "arch=gfx11*,torch=>=2.9,<3")
    )
    store_run("got/one", GREEN, GFX942, selection=plan)
    done = cli("report", "got", "--plan", "plan.json")
    assert done.status == 3
    assert "the plan expects runs where arch is gfx11* and torch is >=2.9,<3" in done.out
    store_run("got/two", GREEN, GFX942.updated({"arch": "gfx1100"}), selection=plan)
    assert cli("report", "got", "--plan", "plan.json").status == 0


def link(red):
    Path("got/link").symlink_to(red.absolute())
    Path("got/loop").symlink_to(".")


HIDING_PLACES = {
    "link": (link, 1),
    "dead link": (lambda red: Path("got/link").symlink_to("nowhere"), 2),
    "zip": (lambda red: shutil.make_archive("got/red", "zip", red), 3),
    "tar": (lambda red: shutil.make_archive("got/red", "gztar", red), 3),
    "broken zip": (lambda red: write("got/red.zip", "PK"), 3),
    "packed xml": (lambda red: write("got/red.xml.gz", ""), 3),
    "cut report": (lambda red: write("got/red/report.json", '{\n "verdict": "fa'), 2),
    "empty report": (lambda red: write("got/red/report.json", ""), 2),
    "archive of a folder beside it": (
        lambda red: shutil.make_archive("got/green", "zip", "got/green"),
        0,
    ),
}


@pytest.mark.parametrize("place", HIDING_PLACES)
@needs_posix
def test_a_red_run_is_read_or_named_wherever_it_lies(cli, place):
    store_run("got/green", GREEN)
    hide, status = HIDING_PLACES[place]
    hide(store_run("red", RED, GFX942))
    assert cli("report", "got").status == status


def test_a_table_that_skips_everything_is_no_pass(cli):
    write("skiplists/t.yaml", entries("tests: '*::*'"))
    done = cli("report", store_run("run", GREEN))
    assert done.status == 3
    assert "no test passed or failed" in done.out


@needs_posix
def test_no_file_under_the_table_is_ignored(cli):
    write("elsewhere/t.yaml", entries("when: {suite: mine}, tests: a.py"))
    Path("skiplists/linked").symlink_to("../elsewhere")
    write("skiplists/Suites.YAML", "version: 1\nsuites: {mine: {files: a}}")
    assert cli("check").last_line == "1 test line in 1 entry: 0 errors, 0 warnings"
    write("skiplists/rocm/suites.yaml", "version: 1")
    assert "skiplists/rocm/suites.yaml:1: error: only one suites file" in cli("check").out


def test_new_tests_do_not_make_up_for_those_that_turn_into_skips(cli):
    store_run("old", {f"a.py::test_{n}": "passed" for n in range(10)})
    store_run("new", {f"a.py::test_{n}": "skipped" if n < 10 else "passed" for n in range(20)})
    assert cli("report", "new", "--baseline", "old").status == 3
