"""Steps in which somebody edits the table or the counts."""

import re
from pathlib import Path

from tests.oracle.steps import pick
from tests.oracle.truth.runs import Violation
from tests.oracle.truth.verdicts import REFUSED
from tests.oracle.workplace import write
from tests.oracle.world import ARCHS, Test

_BY_NAME = {
    "test": "tests: '{file}::{cls}::{name}'",
    "two tests": "tests: ['{file}::{cls}::{name}', 'test_fft.py::TestFFT::test_shift']",
    "any device": "tests: '{file}::{any_cls}::{any_name}'",
    "name": "tests: '{file}::{name}'",
    "class": "tests: '{file}::{cls}'",
    "wildcard": "tests: '{file}::{start}*'",
    "wildcard on any device": "tests: '{file}::{any_cls}::test_*_{{device}}_{dtype}'",
    "every test": "tests: '{file}::*'",
    "file": "tests: '{file}'",
    "every file": "tests: '*::*'",
}
BY_OPERATOR = {
    "op": "ops: {op}",
    "ops": "ops: [add, erf]",
    "ops by a wildcard": "ops: ['erf*', add]",
    "dtype": "dtypes: {dtype}",
    "dtypes": "dtypes: [float32, float64], tests: '{file}'",
    "ops in dtypes": "ops: [add, erf, erfc], dtypes: [float32, float64]",
    "ops in two files": "ops: [add, erf], tests: [test_ops.py, test_fft.py]",
}
SELECTORS = _BY_NAME | BY_OPERATOR
CONDITIONS = {
    "": "",
    "platform": "when: {{platform: {platform}}}",
    "archs": "when: {{arch: [{first_arch}, {second_arch}]}}",
    "pythons": "when: {{python: ['3.11', '3.12']}}",
    "release": "when: {{torch: '>={release}'}}",
    "releases": "when: {{torch: '>=2.12'}}",
    "not an arch": "unless: {{arch: {third_arch}}}",
    "not a release": "unless: {{torch: '>=2.14'}}",
}


def list_by_hand(team, file=0, test=0, what="test", expect="skip", when=""):
    """Someone writes an entry, which takes the place of the last one that was written by hand."""
    file, family = pick(team.world.files, file), team.world.family
    test = pick(file.tests or [Test(0, "TestNone", "test_none")], test)
    names = {
        "file": file.name,
        "cls": test.cls,
        "name": test.name,
        "start": test.name[:6],
        "any_cls": test.cls.replace(family.platform.upper(), "{DEVICE}"),
        "any_name": test.name.replace(family.platform, "{device}"),
        "op": test.op or "erf",
        "dtype": test.dtype or "float64",
    }
    facts = dict(
        zip(("first_arch", "second_arch", "third_arch"), ARCHS[family.platform], strict=True)
    )
    fields = [
        f"reason: by hand, expect: {expect}",
        SELECTORS[what].format(**names),
        CONDITIONS[when].format(**facts, **family._asdict()),
    ]
    entry = f"{{{', '.join(filter(None, fields))}}}"
    write("skiplists/by-hand.yaml", f"version: 1\nentries:\n  - {entry}\n")
    team.tell(f"skiplists/by-hand.yaml now has only {entry}")


def list_a_failure(team, failure=0, what="test", expect="fail", when=""):
    """The entry is about a test that goes wrong."""
    if failures := team.world.troubled_tests:
        list_by_hand(team, *pick(failures, failure), what, expect, when)


def unlist_by_hand(team):
    write("skiplists/by-hand.yaml", "version: 1\nentries: []\n")
    team.tell("skiplists/by-hand.yaml is emptied")


def drop_entries(team):
    for path in Path("skiplists").glob("*.yaml"):
        if path.name != "suites.yaml":
            path.unlink()
            team.tell(f"{path} is deleted")


def spoil_counts(team, how="a conflict"):
    """A merge goes wrong. No command may take what is left of the counts for all of them."""
    paths, runs = sorted(Path("skiplists/counts").glob("*.txt")), team.runs
    if not (paths and runs):
        return
    text, twin = paths[0].read_text(), paths[0].with_name("copy.txt")
    spoilt = {
        "a conflict": text.replace("files:\n", "files:\n<<<<<<< ours\n"),
        "no facts": re.sub(r"facts: .*\n", "", text),
        "a word": f"{text}  test_more.py: many\n",
        "a later version": text.replace("version: 2", "version: 99"),
    }
    (twin if how == "a copy" else paths[0]).write_text(spoilt.get(how, text))
    team.tell(f"{paths[0]} has {how}")
    done = team.torchgate("report", runs[-1].folder, "--out", "refused")
    twin.unlink(missing_ok=True)
    paths[0].write_text(text)
    if done.status != REFUSED:
        raise Violation("`report` takes counts that are spoilt", how)


def annotate_counts(team):
    for path in Path("skiplists/counts").glob("*.txt"):
        *lines, last = path.read_text().splitlines()
        number = team.next_number()
        path.write_text("\n".join([*lines, f"  # note {number}", f"{last}  # see {number}", ""]))
        team.tell(f"{path} gets two comments")
