"""What goes into the pages, and the history by cause. `tests/browser` has what the pages show."""

import base64
import gzip
import itertools
import json
import re
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from runner.model.records import Attempt, Outcome
from runner.reports.html.messages import abridged
from tests.support import CPU, GFX942, needs_posix, op_test, store_run, write

DAY = 86_400
CUT = re.compile(r"\n\[([\d,]+) characters? cut here\]\n")


def packed(path, name="packed"):
    [text] = re.findall(rf'<script id="{name}"[^>]*>(.*?)</script>', Path(path).read_text())
    return json.loads(gzip.decompress(base64.b64decode(text)))


@given(
    st.lists(st.sampled_from(["x" * 900, "\n", "\n  File", "Traceback (most recent call last):"]))
)
def test_every_cut_is_marked_with_its_length_and_both_ends_are_kept(pieces):
    message = f"first{''.join(pieces * 3)}last"
    shown = abridged(message)
    cut = sum(int(number.replace(",", "")) for number in CUT.findall(shown))
    assert len(CUT.sub("", shown)) + cut == len(message)
    assert shown[:5] == "first"
    assert shown[-4:] == "last"
    assert len(shown) < 6100


def test_the_frame_that_raised_is_kept_in_the_middle_of_a_chain():
    frames = '  File "wrapper.py", line 1, in wrapper\n' * 200
    traceback = f"Traceback (most recent call last):\n{frames}"
    inner = '  File "kernel.py", line 7, in raised\nValueError: inner'
    assert inner in abridged(f"{traceback}{inner}\n\nThe above caused:\n\n{traceback}Exception")


@needs_posix
def test_a_page_quotes_only_the_runs_own_logs_and_masks_them(cli, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2hunter2")
    pointers = ["logs/007.log:2", "logs/link.log:1", "../private.log:1", "javascript:alert(1)"]
    failures = ((Attempt(Outcome.FAILED, 0, "x", pointer),) for pointer in pointers)
    store_run("a run", {f"a.py::test_{n}": attempts for n, attempts in enumerate(failures)})
    write("a run/logs/007.log", "one\ntoken=hunter2hunter2\n")
    Path("a run/logs/link.log").symlink_to(write("private.log", "private\n").absolute())
    cli("report", "a run", "--html", "pages/report.html")
    own, *others = (row["attempts"][0]["excerpt"] for row in packed("pages/report.html", "block-0"))
    assert own["link"] == "../a%20run/logs/007.log"
    assert own["lines"] == ["one", f"token={'*' * 14}"]
    assert others == [None] * 3


def test_a_broken_operator_is_one_row_of_the_history_and_strips_line_up(cli):
    for night in range(4):
        for facts in (CPU, GFX942) if night != 1 else (CPU,):
            results = {
                op_test(op, dtype): f"failed:no kernel for {op}" if night == 3 else "passed"
                for op in ("erf", "erfc")
                for dtype in ("float16", "float32")
            }
            store_run(f"nights/{night}/{facts.arch}", results, facts, started=1e9 + night * DAY)
    cli("history", "add", "nights")
    broke = cli("history", "show").out.partition("\n\n")[0].splitlines()
    assert broke[:2] == ["Broke (4 tests, 1 cause)", "  PPPF     4 x no kernel for <op>"]
    assert len(broke) == 4
    one_test = cli("history", "show", "erfc_cpu_float16").out
    assert re.findall(r"^  (\S+) +failing", one_test, re.MULTILINE) == ["PPPF", "P-PF"]


def test_the_history_of_plain_junit_has_builds_and_does_not_know_what_was_listed(cli):
    for night, failure in enumerate(("", '<failure message="boom"/>')):
        case = f'<testcase file="test_a.py" classname="T" name="test_x">{failure}</testcase>'
        suite = f'<testsuite tests="1" timestamp="2026-01-0{night + 1}T00:00:00">{case}</testsuite>'
        cli("history", "add", write(f"{night}/a.xml", suite), "--fact", f"torch=2.12.{night}")
    found = json.loads(cli("history", "show", "--format", "json").out)
    [broke] = found["broke"]
    assert broke["last_good_build"] == "2.12.0"
    assert broke["since_build"] == "2.12.1"
    assert [night["listed"] for night in found["nights"]] == [None, None]
    assert re.search(
        r"between 2\.12\.0 and 2\.12\.1.*unknown", cli("history", "show").out, re.DOTALL
    )


def test_the_historys_page_keeps_the_latest_nights_only(cli, monkeypatch):
    monkeypatch.setattr("runner.reports.html.history.MOST_NIGHTS", 2)
    for night, outcome in enumerate(("failed:old", "passed", "failed:new", "skipped")):
        store_run(f"nights/{night}", {"a.py::test_a": outcome}, started=1e9 + night * DAY)
    store_run("nights/retired", {"a.py::test_a": "failed"}, GFX942, started=1e9 - 40 * DAY)
    cli("history", "add", "nights")
    cli("history", "show", "--html", "history.html")
    column = packed("history.html")["columns"]["record"]
    [record] = (column["values"][code] for code in itertools.accumulate(column["steps"]))
    assert record["marks"] == "FL"
    assert record["trend"] == "lost"
    assert record["error"] == "new"
