"""An edit reaches no further than its evidence: a known family with no run keeps what it has."""

from pathlib import Path

import pytest

from runner.model.runs import FileInfo, RunKind, Selection
from tests.support import CPU, GFX942, entries, op_test, store_run, write
from tests.unit.test_add_and_prune import FIXED, rules

TEST, OK = "a.py::test_a", {"a.py::ok": "passed"}
GFX950 = GFX942.updated({"arch": "gfx950"})
OLDER, NEWER = GFX942.updated({"torch": "2.11.0"}), GFX942.updated({"torch": "2.13.0"})
SEGFAULT = "crash:crash (SIGSEGV)"
EVERYTHING = Selection(selectors=("a.py",))


def make_known(cli, *families, results=OK, **fields):
    """Give each family a file in counts/."""
    for number, facts in enumerate(families):
        cli("add", store_run(f"known/{number}", results, facts, **fields), "--write")


def probe(results, facts=GFX942):
    return store_run("probe", results, facts, kind=RunKind.PROBE, selection=EVERYTHING)


@pytest.mark.parametrize(
    ("known", "more"),
    [
        ([], ""),
        ([GFX942], ""),
        ([CPU], ""),
        ([OLDER], " and torch is >=2.12"),
        ([NEWER], " and torch is <2.13"),
        ([OLDER, NEWER], " and torch is >=2.12,<2.13"),
        ([GFX950], " and arch is gfx942"),
        ([GFX950, OLDER], " and arch is gfx942 and torch is >=2.12"),
        ([OLDER.updated({"arch": "gfx950"}), OLDER], " and torch is >=2.12"),
        ([GFX942.updated({"python": "3.13.1"})], " and python is 3.11"),
    ],
)
@pytest.mark.parametrize(("outcome", "expect"), [(SEGFAULT, "skip"), ("failed:boom", "fail")])
def test_a_new_entry_leaves_out_each_family_with_no_run(cli, known, more, outcome, expect):
    make_known(cli, *known)
    done = cli("add", store_run("run", {TEST: outcome, **OK}, GFX942), "--write")
    assert rules() == [f"{expect} {TEST} when platform is rocm{more}"]
    assert ("if it is retired, delete skiplists/counts/" in done.out) == bool(more)


def test_deleting_the_file_that_the_edit_names_retires_the_family(cli):
    make_known(cli, GFX950)
    out = cli("add", store_run("run", {TEST: SEGFAULT, **OK}, GFX942)).out
    [remark] = [line for line in out.splitlines() if "retired" in line]
    assert remark.startswith("gfx950 keeps what it has")
    Path(remark.split()[-1]).unlink()
    cli("add", "run", "--write")
    assert rules() == [f"skip {TEST} when platform is rocm"]


@pytest.mark.parametrize(
    ("there", "fields", "more"),
    [
        ({TEST: SEGFAULT}, {}, ""),
        ({TEST: "skipped"}, {}, ""),
        (OK, {}, ""),
        (OK, {"selection": Selection(keyword="ok")}, " and arch is gfx942"),
        ({TEST: ""}, {}, " and arch is gfx942"),
    ],
)
def test_a_run_speaks_for_its_family_only_if_it_shows_the_test(cli, there, fields, more):
    store_run("night/gfx942", {TEST: SEGFAULT, **OK}, GFX942)
    store_run("night/gfx950", {**there, **OK}, GFX950, **fields)
    assert ("gfx950 keeps what it has" in cli("add", "night", "--write").out) == bool(more)
    assert rules() == [f"skip {TEST} when platform is rocm{more}"]


def test_a_family_that_never_runs_the_test_is_not_named(cli):
    make_known(cli, GFX950.updated({"suite": "distributed"}), results={"b.py::ok": "passed"})
    cli("add", store_run("run", {TEST: SEGFAULT, **OK}, GFX942), "--write")
    assert rules() == [f"skip {TEST} when platform is rocm"]


def test_the_samples_counts_say_nothing_of_your_own_build(cli):
    make_known(cli, CPU.updated({"torch": "2.8.0"}), sample=True)
    cli("add", store_run("run", {TEST: SEGFAULT, **OK}), "--write")
    assert rules() == [f"skip {TEST} when platform is cpu"]


@pytest.mark.parametrize(
    ("known", "unless"),
    [
        (GFX950, "arch is gfx942"),
        (OLDER, "torch is >=2.12"),
        (NEWER, "torch is 2.12"),
        (CPU, "platform is rocm"),
    ],
)
def test_a_fix_leaves_its_line_to_a_family_with_no_run(cli, known, unless):
    make_known(cli, known)
    write("skiplists/t.yaml", entries(f"expect: fail, tests: {TEST}"))
    assert "if it is retired, delete" in cli("prune", probe({TEST: FIXED}), "--write").out
    assert rules() == [f"fail {TEST} unless {unless}"]
    cli("prune", probe({TEST: FIXED}, known), "--write")
    assert rules() == []


@pytest.mark.parametrize(
    ("version", "left"),
    [
        (2, ["skip a.py::test_never_ran always"]),
        (1, [f"pass {TEST} always", "skip a.py::test_* always"]),
    ],
)
def test_a_test_that_only_the_history_knows_stays_skipped(cli, version, left):
    """A history of version 1 has no record of the tests that the table skipped."""
    write("skiplists/t.yaml", entries("tests: 'a.py::test_*'"))
    skipped = {TEST: "", "a.py::test_never_ran": ""} if version > 1 else {}
    fields = {"files": {"a.py": FileInfo(total=3, passes=1)}, "version": version, "started": 1}
    cli("history", "add", store_run("night", skipped | OK, GFX942, **fields))
    only_one = Selection(selectors=(TEST,))
    store_run("probe", {TEST: FIXED}, GFX942, kind=RunKind.PROBE, selection=only_one, started=2)
    cli("prune", "probe", "--history", "history.db", "--write")
    assert sorted(rules()) == left


def test_a_family_that_only_the_history_knows_keeps_its_skip(cli):
    write("skiplists/t.yaml", entries(f"tests: {TEST}"))
    cli("history", "add", store_run("night", {TEST: "", **OK}, GFX950, started=1))
    done = cli("prune", probe({TEST: FIXED}), "--history", "history.db", "--write")
    assert "gfx950 keeps what it has" in done.out
    assert rules() == [f"skip {TEST} unless arch is gfx942"]


@pytest.mark.parametrize(
    ("entry", "results", "options", "left"),
    [
        (
            "tests: 'a.py::test_*'",
            {TEST: FIXED, "a.py::test_b": "crash"},
            [],
            ["skip a.py::test_* unless arch is gfx942", "skip a.py::test_b always"],
        ),
        (
            f"tests: {TEST}",
            {TEST: "failed:boom,failed:boom,failed:boom"},
            ["--skip-to-fail"],
            [f"fail {TEST} when arch is gfx942", f"skip {TEST} unless arch is gfx942"],
        ),
        (
            f"tests: {TEST}",
            {TEST: FIXED.replace("passed", "unexpected_success")},
            [],
            [f"pass {TEST} when arch is gfx942", f"skip {TEST} unless arch is gfx942"],
        ),
        (
            "ops: [erf, sin], tests: a.py",
            {op_test("erf", file="a.py"): FIXED, op_test("sin", file="a.py"): "crash"},
            [],
            ["skip a.py::* (ops: erf) unless arch is gfx942", "skip a.py::* (ops: sin) always"],
        ),
    ],
)
def test_every_kind_of_change_spares_a_family_with_no_run(cli, entry, results, options, left):
    make_known(cli, GFX950)
    write("skiplists/t.yaml", entries(entry))
    cli("prune", probe(results), *options, "--write")
    assert sorted(rules()) == left
    assert cli("check").status == 0
    assert "The table needs no change" in cli("prune", "probe", *options).out


def test_junit_with_few_facts_stands_for_the_one_family_that_it_can_be(cli):
    make_known(cli, GFX942)
    write("skiplists/t.yaml", entries("tests: test_a.py::test_a"))
    write("r.xml", '<testsuite><testcase classname="test_a" name="test_a"/></testsuite>')
    command = ("prune", "r.xml", "--min-passes", 1, "--fact", "platform=rocm")
    assert "| removed |" in cli(*command).out
    make_known(cli, GFX950)
    assert "| kept |" in cli(*command).out


def test_a_renamed_test_keeps_its_old_line_for_a_family_with_no_run(cli):
    make_known(cli, GFX950)
    write("skiplists/t.yaml", entries("expect: fail, tests: a.py::Old::t"))
    store_run("runs/1", {"a.py::Old::t": "failed", **OK}, GFX942, started=1)
    store_run("runs/2", {"a.py::New::t": "failed", **OK}, GFX942, started=2)
    cli("add", "runs", "--write")
    assert rules() == ["fail a.py::New::t always", "fail a.py::Old::t always"]


def test_the_advice_on_an_xpass_does_not_remove_another_familys_line(cli):
    make_known(cli, GFX950)
    write("skiplists/t.yaml", entries(f"expect: fail, tests: {TEST}"))
    out = cli("report", store_run("run", {TEST: "passed", **OK}, GFX942)).out
    assert "narrow skiplists/t.yaml:3" in out


def test_only_a_new_familys_first_run_says_what_it_has_inherited(cli):
    write("skiplists/t.yaml", entries(f"tests: {TEST}", "when: {arch: gfx950}, tests: a.py::own"))
    store_run("first", {TEST: "", "a.py::own": "", **OK}, GFX950, started=1)
    assert "inherits" not in cli("report", "first").out
    make_known(cli, GFX942)
    out = cli("report", "first").out
    assert "inherits 1 skip from other machines or releases; `probe`" in out
    store_run("second", {TEST: "", **OK}, GFX950, started=2)
    assert "inherits" not in cli("report", "second", "--baseline", "first").out
    cli("add", "first", "--write")
    assert "inherits" not in cli("report", "first").out


@pytest.mark.parametrize(
    ("unless", "fixed", "known", "left"),
    [
        ("{arch: gfx90a}", GFX942, [OLDER], "when torch is <2.12, unless arch is gfx90a"),
        ("{torch: '>=2.13'}", GFX942, [GFX950], "when arch is gfx950, unless torch is >=2.13"),
        (
            "{arch: gfx90a, torch: '>=2.12'}",
            GFX942,
            [OLDER, GFX950],
            "unless arch is gfx90a or gfx942 and torch is >=2.12",
        ),
    ],
)
def test_a_line_that_was_narrowed_can_be_narrowed_again(cli, unless, fixed, known, left):
    make_known(cli, *known)
    write("skiplists/t.yaml", entries(f"expect: fail, unless: {unless}, tests: {TEST}"))
    cli("prune", probe({TEST: FIXED}, fixed), "--write")
    assert rules() == [f"fail {TEST} {left}"]
