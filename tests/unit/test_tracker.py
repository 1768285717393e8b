"""Keeping the table in step with a tracker, from a dump of its issues."""

import json
from pathlib import Path

import pytest

from runner.table.loader import load_table
from tests.support import write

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


def test_a_row_that_cannot_be_read_keeps_every_line(sync):
    sync({7: ERF, 12: SORT})
    before = lines()
    assert "removes nothing" in sync({7: ERF, 12: (SORT[0], "Cases:\nsort, on all types")}).out
    assert lines() == before


def test_without_an_address_an_entry_cites_the_number(sync):
    sync({7: ERF}, "--when", "os=linux")
    assert lines()[0][0] == "#7"


def test_one_address_cannot_serve_several_issues(sync):
    done = sync({7: ERF, 12: SORT}, "--issue", "https://example.com/issues")
    assert (done.status, TABLE.exists()) == (2, False)


@pytest.mark.parametrize("dump", ["", as_json({7: ERF})[:-9], '{"message": "Bad credentials"}'])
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
