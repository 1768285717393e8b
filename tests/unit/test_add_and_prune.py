from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runner.model.runs import RunKind, Selection, Span
from runner.table.loader import load_table, table_files
from tests.support import CPU, GFX942, entries, store_run, write

GLOO, NCCL = "dist-gloo-init-env", "dist-nccl-init-env"
GFX90A = GFX942.updated({"arch": "gfx90a"})
FIXED = "passed,passed,passed"


def rules():
    table = load_table(table_files(Path("skiplists")))
    return [f"{r.expect.value} {r.selector} {r.entry.condition}" for r in table.rules]


def test_add_groups_by_error_and_never_lists_what_is_missing(cli):
    results = {
        "a.py::test_1": "failed:ValueError: the result is off by 1",
        "a.py::test_2": "failed:ValueError: the result is off by 2",
        "a.py::test_crash": "crash:crash (SIGSEGV)",
        "a.py::test_flaky": "failed:boom,passed",
        "a.py::test_surprise": "unexpected_success",
        ("b.py::test_b", NCCL): "failed:NCCL error",
        ("b.py::test_b", GLOO): "passed",
        "a.py::test_missing": "",
    }
    store_run("run", results, GFX942)
    assert "again with --write" in cli("add", "run").out
    assert rules() == []
    assert "1 missing result cannot be listed" in cli("add", "run", "--write").out
    assert rules() == [
        "fail a.py::test_1 when platform is rocm",
        "fail a.py::test_2 when platform is rocm",
        "skip a.py::test_crash when platform is rocm",
        "pass a.py::test_surprise when platform is rocm",
        "fail b.py::test_b when platform is rocm and backend is nccl",
    ]
    assert Path("skiplists/rocm-failures.yaml").read_text().count("off by {n}'\n") == 1
    assert cli("report", "run").last_line == "INCOMPLETE: 1 missing, 1 recovered"


outcomes = st.sampled_from(
    ["passed", "failed:one", "failed:other", "crash", "skipped", "unexpected_success"]
)
tried = st.lists(outcomes, min_size=1, max_size=3).map(",".join)


@settings(max_examples=60)
@given(st.lists(st.tuples(tried, tried, tried), min_size=3, max_size=3))
def test_after_add_the_same_runs_pass(cli, runs):
    Path("skiplists/rocm-failures.yaml").unlink(missing_ok=True)
    families = (GFX942, GFX90A, GFX942.updated({"suite": "inductor"}))
    keys = [("a.py::test_a", variant) for variant in (GLOO, "dist-gloo-init-file", NCCL)]
    for number, (facts, results) in enumerate(zip(families, runs, strict=True)):
        store_run(
            f"runs/{number}", {**dict(zip(keys, results, strict=True)), "a.py::ok": "passed"}, facts
        )
    cli("add", "runs", "--write")
    assert cli("report", "runs").status == 0


def probe(name, results, facts=CPU, selectors=()):
    return store_run(
        name, results, facts, kind=RunKind.PROBE, selection=Selection(selectors=selectors)
    )


def test_prune_needs_independent_passes_and_no_failure(cli):
    write(
        "skiplists/t.yaml",
        entries("expect: fail, tests: [a.py::test_a, a.py::test_b, a.py::test_c]"),
    )
    for name, b in (("one", FIXED), ("two", "failed"), ("three", FIXED), ("four", FIXED)):
        store_run(name, {"a.py::test_a": FIXED, "a.py::test_b": b, "a.py::test_c": "skipped"})
    assert "The table needs no change" in cli("prune", "one", "one", "three", "--write").out
    done = cli("prune", "one", "two", "three", "four", "--write", "--evidence", "why.md")
    assert rules() == ["fail a.py::test_b always", "fail a.py::test_c always"]
    row = "| removed | `a.py::test_a` | `skiplists/t.yaml:3` | `4 passes and 0 failures in 4 runs"
    assert row in Path("why.md").read_text()
    assert row in done.out


@pytest.mark.parametrize(
    ("condition", "evidence", "left"),
    [
        ("when: {platform: rocm}", [(GFX942, "", FIXED)], None),
        ("when: {arch: [gfx942, gfx90a]}", [(GFX942, "", FIXED)], "when arch is gfx90a"),
        ("when: {arch: [gfx942, gfx90a]}", [(GFX942, "", FIXED), (GFX90A, "", FIXED)], None),
        ("when: {python: ['3.11', '3.12']}", [(GFX942, "", FIXED)], "when python is 3.12"),
        ("when: {arch: [gfx942, 'gfx11*']}", [(GFX942, "", FIXED)], "when arch is gfx11*"),
        (
            "when: {arch: [gfx942, 'gfx9*']}",
            [(GFX942, "", FIXED)],
            "when arch is gfx942 or gfx9*, unless arch is gfx942",
        ),
        (
            "when: {python: '>=3.11,<3.13'}, unless: {python: '3.12'}",
            [(GFX942, "", FIXED)],
            None,
        ),
        (
            "when: {arch: [gfx942, gfx90a], python: ['3.11', '3.12']},"
            " unless: {arch: [gfx942, gfx90a], python: '3.12'}",
            [(GFX942, "", FIXED), (GFX90A, "", FIXED)],
            None,
        ),
        (
            "when: {arch: 'gfx9*'}",
            [(GFX942, "", FIXED)],
            "when arch is gfx9*, unless arch is gfx942",
        ),
        ("owner: me", [(GFX942, "", FIXED), (GFX90A, "", "crash")], "unless arch is gfx942"),
        ("owner: me", [(CPU, GLOO, FIXED), (CPU, NCCL, "skipped")], "unless backend is gloo"),
        ("owner: me", [(CPU, GLOO, FIXED), (CPU, "dist-gloo-init-file", "failed")], "always"),
        (
            "unless: {os: windows}, when: {arch: 'gfx9*'}",
            [(GFX942, "", FIXED)],
            "when arch is gfx9*, unless os is windows",
        ),
    ],
)
def test_prune_narrows_to_what_the_evidence_leaves(cli, condition, evidence, left):
    write("skiplists/t.yaml", entries(f"{condition}, tests: a.py::test_a"))
    for number, (facts, variant, results) in enumerate(evidence):
        probe(f"runs/{number}", {("a.py::test_a", variant): results}, facts)
    cli("prune", "runs", "--write")
    assert rules() == ([f"skip a.py::test_a {left}"] if left else [])


@pytest.mark.parametrize(
    ("selectors", "left"),
    [
        (("a.py::test_*",), ["skip a.py::test_b always"]),
        (
            ("a.py::test_a", "a.py::test_b"),
            ["skip a.py::test_* always", "pass a.py::test_a always"],
        ),
    ],
)
def test_a_wildcard_is_spelt_out_only_if_all_of_it_was_probed(cli, selectors, left):
    write("skiplists/t.yaml", entries("tests: a.py::test_*"))
    cli(
        "prune",
        probe("run", {"a.py::test_a": FIXED, "a.py::test_b": "crash"}, CPU, selectors),
        "--write",
    )
    assert rules() == left


@pytest.mark.parametrize(
    ("entry", "left"),
    [
        ("tests: 'a.py::test_{device}'", "skip a.py::test_{device} unless platform is rocm"),
        ("when: {torch: '>=2.12'}, tests: a.py::test_cuda", None),
        (
            "when: {torch: '>=2.9'}, tests: a.py::test_cuda",
            "skip a.py::test_cuda when torch is >=2.9, unless torch is >=2.12",
        ),
        (
            "when: {devices: [1, 8]}, tests: a.py::test_cuda",
            "skip a.py::test_cuda when devices is 1",
        ),
    ],
)
def test_one_device_or_version_proves_nothing_of_others(cli, entry, left):
    write("skiplists/t.yaml", entries(entry))
    cli("prune", probe("run", {"a.py::test_cuda": FIXED}, GFX942), "--write")
    assert rules() == ([left] if left else [])


@pytest.mark.parametrize(
    ("lines", "results"),
    [
        (["tests: a.py::test_*", "expect: pass, tests: a.py::test_a"], {"a.py::test_hangs": ""}),
        (["tests: a.py::test_a"], {"a.py": "crash"}),
    ],
)
def test_a_skip_stays_if_its_tests_never_ran_or_their_file_crashed(cli, lines, results):
    write("skiplists/t.yaml", entries(*lines))
    store_run("run", {"a.py::test_a": "passed", **results})
    assert "The table needs no change" in cli("prune", "run", "--min-passes", 1).out


def test_a_wildcard_file_needs_every_suite_that_it_can_be_in(cli):
    write("skiplists/t.yaml", entries("tests: '*::test_a'"))
    probe("runs/one", {"a.py::test_a": FIXED}, CPU, ("*::test_a",))
    assert "+    expect: pass" in cli("prune", "runs").out
    distributed = CPU.updated({"suite": "distributed"})
    probe("runs/two", {"distributed/b.py": "empty"}, distributed, ("*::test_a",))
    cli("prune", "runs", "--write")
    assert rules() == []


def test_copies_of_one_junit_file_are_one_pass(cli):
    write("skiplists/t.yaml", entries("tests: test_a.py::test_a"))
    for name in "abc":
        write(
            f"{name}/{name}.xml",
            '<testsuite><testcase classname="test_a" name="test_a"/></testsuite>',
        )
    assert "1 pass and 0 failures in 1 run, needs 3" in cli("prune", "a", "b", "c").out


def test_add_replaces_a_line_that_it_overrides_and_refuses_a_file_that_cannot_apply(cli):
    write("skiplists/t.yaml", entries("expect: fail, when: {platform: cpu}, tests: a.py::test_a"))
    write("skiplists/amd.yaml", "version: 1\nwhen: {platform: rocm}\n")
    store_run("run", {"a.py::test_a": "crash"})
    assert "platform is cpu, not rocm" in cli("add", "run", "--into", "skiplists/amd.yaml").err
    assert "would not be read" in cli("add", "run", "--into", "skiplists/suites.yaml").err
    cli("add", "run", "--write")
    assert rules() == ["skip a.py::test_a when platform is cpu"]


def nights(name, spelling, facts=CPU, first=1):
    """A run for each word. The folders' names are in another order than their times."""
    for day, word in enumerate(spelling.split(), first):
        results = {"a.py::test_a": word, "a.py::ok": "passed"}
        spans = (Span(0, "a.py", day * 86400, day * 86400),)
        store_run(f"runs/{name}-{-day % 100}", results, facts, spans=spans)


@pytest.mark.parametrize(
    ("spelling", "is_fixed"),
    [
        ("failed crash passed passed passed", True),
        ("failed passed skipped passed passed", True),
        ("passed passed passed failed", False),
        ("passed passed failed,passed passed passed", False),
    ],
)
def test_a_fix_is_the_latest_runs(cli, spelling, is_fixed):
    write("skiplists/t.yaml", entries("expect: fail, tests: a.py::test_a"))
    nights("cpu", spelling)
    cli("prune", "runs", "--write")
    assert (rules() == []) is is_fixed


def test_passes_add_up_across_versions(cli):
    write("skiplists/t.yaml", entries("expect: fail, tests: a.py::test_a"))
    nights("old", "failed passed")
    nights("new", "passed passed", CPU.updated({"torch": "2.13.0"}), first=3)
    cli("prune", "runs", "--write")
    assert rules() == []


@pytest.mark.parametrize(
    "there", [{"a.py::test_a": "failed"}, {"a.py": "error"}, {"b.py::b": "passed"}]
)
def test_a_fix_on_one_family_never_unlists_another(cli, there):
    write("skiplists/t.yaml", entries("expect: fail, tests: a.py::test_a"))
    nights("old", "failed", GFX942)
    nights("new", "passed passed passed", GFX942.updated({"torch": "2.13.0"}), first=2)
    store_run("runs/other", there, GFX90A)
    cli("prune", "runs", "--write")
    assert rules() == ["fail a.py::test_a unless arch is gfx942 and torch is >=2.13"]


@pytest.mark.parametrize(("in_smoke", "is_removed"), [("passed", True), ("failed:x", False)])
def test_another_suite_holds_an_entry_only_if_it_fails_there(cli, in_smoke, is_removed):
    table = write("skiplists/t.yaml", entries("expect: fail, tests: a.py::T::test_x"))
    store_run("runs/probe", {"a.py::T::test_x": "passed,passed,passed"}, kind=RunKind.PROBE)
    store_run("runs/smoke", {"a.py::T::test_x": in_smoke}, CPU.updated({"suite": "smoke"}))
    cli("prune", "runs", "--write")
    assert ("test_x" not in table.read_text()) is is_removed


def test_a_probe_does_not_unlist_what_fails_among_its_neighbours(cli):
    write("skiplists/t.yaml", entries("expect: fail, tests: a.py::test_a"))
    nights("cpu", "failed failed")
    store_run("runs/probe", {"a.py::test_a": FIXED}, kind=RunKind.PROBE, started=9 * 86400)
    assert "but it fails in the latest ordinary run" in cli("prune", "runs", "--write").out
    assert len(rules()) == 1
    nights("later", "passed", first=10)
    cli("prune", "runs", "--write")
    assert rules() == []


def test_a_skip_goes_once_the_run_that_crashed_is_no_longer_the_latest(cli):
    write("skiplists/t.yaml", entries("tests: a.py::test_a"))
    nights("cpu", "crash")
    store_run("runs/probe", {"a.py::test_a": FIXED}, kind=RunKind.PROBE, started=9 * 86400)
    assert "runs/cpu-99 would become a regression" in cli("prune", "runs", "--write").out
    store_run("runs/since", {"a.py::test_a": "", "a.py::ok": "passed"}, started=2 * 86400)
    cli("prune", "runs", "--write")
    assert rules() == []


@pytest.mark.parametrize(
    ("passes", "options", "is_removed"),
    [(3, [], False), (30, [], True), (3, ["--min-passes", 3], True)],
)
def test_a_flake_needs_many_passes(cli, passes, options, is_removed):
    write("skiplists/t.yaml", entries("expect: flaky, tests: a.py::test_a"))
    nights("cpu", "failed passed")
    results = {"a.py::test_a": ",".join(["passed"] * passes)}
    store_run("runs/probe", results, kind=RunKind.PROBE, started=9 * 86400)
    cli("prune", "runs", *options, "--write")
    assert (rules() == []) is is_removed


def test_the_samples_runs_count_only_on_request(cli):
    write("skiplists/t.yaml", entries("tests: a.py::test_a"))
    store_run("run", {"a.py::test_a": FIXED}, kind=RunKind.PROBE, sample=True)
    assert "add --sample" in cli("prune", "run", "--write").out
    assert len(rules()) == 1
    cli("prune", "run", "--sample", "--write")
    assert rules() == []


def test_a_fix_on_the_older_release_counts_while_the_newer_one_fails(cli):
    write("skiplists/t.yaml", entries("expect: fail, tests: a.py::test_a"))
    nights("old", "passed passed passed")
    nights("new", "failed", CPU.updated({"torch": "2.13.0"}), first=4)
    cli("prune", "runs", "--write")
    assert rules() == ["fail a.py::test_a unless torch is 2.12"]


@pytest.mark.parametrize(
    ("arch", "advice", "left"),
    [
        (
            "gfx950",
            "narrow skiplists/t.yaml:3, because it still fails on gfx950",
            "unless arch is gfx942",
        ),
        ("gfx942", "`prune` keeps skiplists/t.yaml:3 for now", None),
    ],
)
def test_the_report_gives_the_advice_that_prune_follows(cli, arch, advice, left):
    write("skiplists/t.yaml", entries("expect: fail, tests: a.py::test_a"))
    nights(arch, "failed", GFX942.updated({"arch": arch}))
    cli("history", "add", "runs")
    store_run("tonight", {"a.py::test_a": FIXED, "a.py::ok": "passed"}, GFX942, started=9 * 86400)
    out = cli("report", "tonight", "--history", "history.db").out
    [line] = [line for line in out.splitlines() if "torchgate prune" in line]
    assert advice in line
    cli(*line.partition("torchgate ")[2].split(), "--write")
    assert rules() == ([f"fail a.py::test_a {left}"] if left else [])


@pytest.mark.parametrize(("expect", "left"), [("fail", 0), ("skip", 1)])
def test_a_file_that_fails_at_exit_keeps_only_the_skips_of_its_tests(cli, expect, left):
    """A test that is listed as `fail` runs anyway, so its line cannot protect the file."""
    write("skiplists/t.yaml", entries(f"expect: {expect}, tests: a.py::test_a"))
    results = {"a.py::test_a": FIXED, "a.py": "crash:crash (SIGSEGV after the last test)"}
    store_run("probe", results, kind=RunKind.PROBE)
    cli("prune", "probe", "--write")
    assert len(rules()) == left
