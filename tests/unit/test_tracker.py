"""Keeping the table in step with a tracker, from a dump of its issues."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from runner.table.loader import load_table
from tests.support import ROOT, entries, environment, needs_posix, store_run, write

TABLE = Path("skiplists/issues.yaml")
URL = "https://example.com/issues/{number}"
ERF = ("erf: NaN above #3", "Since Monday.\r\n\r\nCases:\r\nop_ut,test_a.TestA,test_erf\r\n")
SORT = ("No sort", "Cases:\ntest_b.py::test_sort\n~~test_b.py::test_fixed~~\n\nSee c.py::test_c")


def as_json(issues):
    return json.dumps([{"body": b, "number": n, "title": t} for n, (t, b) in issues.items()])


def as_text(issues):
    return "".join(f"Issue #{n}: {title}\n{body}\n\n" for n, (title, body) in issues.items())


@pytest.fixture(params=[as_json, as_text])
def sync(cli, request):
    def run(issues, *options):
        dump = write("dump", request.param(issues))
        options = options or ("--issue", URL)
        return cli("import", dump, "--into", TABLE, "--replace", "--write", *options)

    return run


def lines():
    rules = load_table([TABLE]).rules
    return sorted((r.entry.fields.issue, r.entry.fields.reason, str(r.selector)) for r in rules)


def test_each_issue_becomes_an_entry_with_its_title_and_address(sync):
    done = sync({7: ERF, 12: SORT, 13: ("A question", "No test fails.")})
    assert lines() == [
        ("https://example.com/issues/12", "No sort", "test_b.py::test_sort"),
        ("https://example.com/issues/7", "erf: NaN above #3", "test_a.py::TestA::test_erf"),
    ]
    assert "issue #13 lists no test" in done.out


def test_a_second_import_changes_only_what_changed(sync):
    twin = ("Another erf", ERF[1])
    sync({7: ERF, 9: twin, 12: SORT})
    assert "The table needs no change." in sync({12: SORT, 9: twin, 7: ERF}).out
    more = (SORT[0], SORT[1].replace("Cases:", "Cases:\ntest_b.py::test_topk"))
    sync({9: twin, 12: more})
    assert [(issue[-2:], test) for issue, _, test in lines()] == [
        ("12", "test_b.py::test_sort"),
        ("12", "test_b.py::test_topk"),
        ("/9", "test_a.py::TestA::test_erf"),
    ]
    assert TABLE.read_text().count("reason:") == 2


@pytest.mark.parametrize("body", ["Cases:\nsort, on all types", "Cases:\n\ntest_b.py::test_sort"])
def test_a_row_that_cannot_be_read_keeps_every_line(sync, body):
    sync({7: ERF, 12: SORT})
    before = lines()
    assert "removes nothing" in sync({7: ERF, 12: (SORT[0], body)}).out
    assert lines() == before


def test_a_dump_may_be_coloured(cli):
    dump = as_text({7: ERF}).replace("Issue #7:", "\x1b[1mIssue #7:\x1b[0m")
    cli("import", write("dump", dump), "--into", TABLE, "--write")
    assert lines() == [("#7", ERF[0], "test_a.py::TestA::test_erf")]


def test_without_an_address_an_entry_cites_the_number(sync):
    sync({7: ERF}, "--when", "os=linux")
    assert lines()[0][0] == "#7"


def test_one_address_cannot_serve_several_issues(sync):
    done = sync({7: ERF, 12: SORT}, "--issue", "https://example.com/issues")
    assert done.status == 2
    assert not TABLE.exists()


@pytest.mark.parametrize(
    "dump",
    [
        "",
        as_json({7: ERF})[:-9],
        f"```json\n{as_json({12: SORT})}\n```",
        '{"message": "Bad credentials"}',
    ],
)
def test_a_failed_download_changes_nothing_but_an_empty_list_does(cli, dump):
    words = ("--into", TABLE, "--replace", "--write")
    cli("import", write("dump", as_json({7: ERF})), *words)
    assert cli("import", write("dump", dump), *words).status == 2
    assert len(lines()) == 1
    cli("import", write("dump", "[]"), *words)
    assert lines() == []


def test_one_issue_takes_an_address_but_no_number(cli):
    source = write("issue.md", ERF[1])
    assert cli("import", source, "--issue", URL).status == 2
    assert (
        "issue: https://example.com/7"
        in cli("import", source, "--issue", "https://example.com/7").out
    )


def test_check_gives_each_issue_with_the_lines_that_cite_it(cli):
    lines = ("issue: '#1', tests: a.py::t", "tests: a.py::u", "issue: '#1', tests: b.py", "nope: 1")
    write("skiplists/t.yaml", entries(*lines))
    done = cli("check", "--format", "json", "--run", store_run("run", {"a.py::t": "passed"}))
    checked = json.loads(done.out)
    cited = [{"file": "skiplists/t.yaml", "line": line} for line in (3, 5)]
    assert checked["issues"] == [{"issue": "#1", "lines": cited}]
    assert done.status == 2
    assert {error["line"] for error in checked["errors"]} == {6}
    assert 4 in [warning["line"] for warning in checked["warnings"]]


def three_nights(cli, results):
    for night in range(3):
        cli("history", "add", store_run(f"night{night}", results, started=1e9 + night * 1e5))


def test_prune_names_an_issue_only_when_its_last_failing_test_goes(cli):
    def fails(issue, test):
        return f"expect: fail, issue: '{issue}', tests: a.py::{test}"

    write("skiplists/a.yaml", entries(fails("#1", "a"), fails("#2", "b"), fails("#3", "c")))
    write("skiplists/b.yaml", entries(fails("#2", "d"), fails("#3", "not_run")))
    three_nights(cli, {f"a.py::{t}": "passed" for t in "abc"} | {"a.py::d": "failed"})
    said = cli("prune", "--history", "history.db").out.splitlines()
    assert [line for line in said if "is left" in line] == ["No failing test is left for #1"]


GH = """
#!/bin/sh
# Answers as gh does, from a file for each open issue.
case $2 in
close) echo "$3" >>closed; rm "open/$3" ;;
list) printf '['; cat open/* | paste -sd,; printf ']' ;;
esac
"""


@needs_posix
def test_the_recipe_closes_a_fixed_issue_and_then_drops_its_lines(cli):
    url = "https://github.com/us/port/issues/{number}"
    write("skiplists/own.yaml", entries("expect: fail, issue: 'https://other/3', tests: a.py::t"))
    for number in (7, 12):
        issue = {"number": number, "title": "Wrong", "body": f"Cases:\r\na.py::test_{number}"}
        write(f"open/{number}", json.dumps(issue) + "\n")
        cli("import", f"open/{number}", "--issue", url, "--into", TABLE, "--write")
    three_nights(cli, {"a.py::t": "passed", "a.py::test_7": "passed", "a.py::test_12": "failed"})
    write("bin/gh", GH).chmod(0o755)
    write("bin/torchgate", f'#!/bin/sh\nexec "{sys.executable}" -m runner "$@"').chmod(0o755)
    variables = environment(PATH=f"{Path('bin').absolute()}:{os.environ['PATH']}")
    subprocess.run([ROOT / "docs/examples/tracker.sh", "us/port"], env=variables, check=True)
    assert Path("closed").read_text().split() == ["7"]
    assert lines() == [(url.format(number=12), "Wrong", "a.py::test_12")]


def test_the_same_list_in_another_folder_changes_nothing(cli):
    words = ("--into", TABLE, "--replace", "--write")
    cli("import", write("monday/ids.txt", "test_a.py::test_x"), *words)
    done = cli("import", write("tuesday/ids.txt", "test_a.py::test_x"), *words)
    assert "The table needs no change." in done.out
