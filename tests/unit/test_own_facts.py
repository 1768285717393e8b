"""A team's own facts, and what `check` does about other versions."""

from pathlib import Path

import pytest

from tests.support import CPU, Folder, entries, store_run, write

MKL, OPENBLAS = CPU.updated({"blas": "mkl"}), CPU.updated({"blas": "openblas"})
TEST = "test_a.py::T::test_x"


@pytest.fixture(autouse=True)
def declared(cli):
    write("skiplists/suites.yaml", "version: 1\nfacts: {blas: [mkl, openblas]}")


@pytest.mark.parametrize(
    ("name", "value", "hint"), [("blsa", "mkl", "'blas'?"), ("blas", "openbals", "'openblas'?")]
)
def test_an_undeclared_name_or_value_gets_a_suggestion(cli, name, value, hint):
    assert f"did you mean {hint}" in cli("explain", TEST, "--fact", f"{name}={value}").err
    write("skiplists/t.yaml", entries(f"when: {{{name}: {value}}}, tests: a.py"))
    assert f"did you mean {hint}" in cli("check").out


def test_they_tell_families_apart(cli):
    store_run("runs/mkl", {TEST: "failed:boom"}, MKL)
    store_run("runs/openblas", {TEST: "passed"}, OPENBLAS)
    assert cli("report", "runs").last_line == "FAIL: 1 regression"
    assert Folder("test-results").report["findings"][0]["families"] == ["blas=mkl"]
    cli("add", "runs", "--write")
    assert "when: {platform: cpu, blas: mkl}" in Path("skiplists/cpu-failures.yaml").read_text()
    assert cli("report", "runs").status == 0


def test_entries_that_only_the_version_holds_back_are_counted(cli):
    held, foreign = (
        "when: {torch: '2.11'}, tests: a.py",
        "when: {torch: '2.11', os: macos}, tests: b.py",
    )
    write("skiplists/t.yaml", entries(held, foreign))
    store_run("run", {TEST: "passed"})
    for done in (cli("report", "run"), cli("check", "--run", "run")):
        assert "1 entry (skiplists/t.yaml:3) would apply, but not to torch 2.12.0" in done.out
