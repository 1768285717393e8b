"""Secrets are masked wherever torchgate writes, and masking changes no result and no match."""

import json
import re
import sqlite3
import unittest
import zlib
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest
from _pytest._io.saferepr import saferepr
from hypothesis import given
from hypothesis import strategies as st

from runner.history.reader import open_history
from runner.model.ids import TestId
from runner.model.selectors import glob
from runner.secrets.text import Secrets, literal_phrases
from runner.table.loader import load_table, table_files
from tests.support import Folder, entries, store_run, write

TOKEN = "tok<&>-4f9a1c"


def junit(**failures):
    """Plain JUnit with a case for each name. An empty message is a pass."""
    cases = (
        f'<testcase classname="test_a.T" name={quoteattr(name)}>'
        + (f"<failure message={quoteattr(message)}/>" if message else "")
        + "</testcase>"
        for name, message in failures.items()
    )
    return write("plain/junit.xml", f"<testsuite>{''.join(cases)}</testsuite>")


def all_that_was_written():
    files = [p for p in Path().rglob("*") if p.is_file() and p.parts[0] != "plain"]
    texts = [path.read_bytes() for path in files]
    if Path("history.db").exists():
        rows = sqlite3.connect("history.db").execute("SELECT attempts FROM file_runs")
        texts += [zlib.decompress(blob) for [blob] in rows]
    return b"\n".join(texts).decode(errors="replace")


@pytest.mark.parametrize("quote", [str, repr, json.dumps, lambda text: json.dumps(repr(text))])
def test_a_secret_is_masked_however_it_is_quoted(quote):
    secret = "top<&>\\secrét"
    secrets = Secrets.of({"API_KEY": secret, "USE_TOKEN": "false"})
    text = secrets.masked(quote(secret) + " false")
    assert "top" not in text
    assert text.endswith(" false")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://me:pw@host/a", "https://me:**@host/a"),
        ("https://me:p@w@host, to a@b", "https://me:***@host, to a@b"),
        ("https://0123456789abcdef@host", "https://****************@host"),
        (
            "ssh://git@host tcp://localhost:29500 me@host",
            "ssh://git@host tcp://localhost:29500 me@host",
        ),
    ],
)
def test_a_password_in_a_url_needs_no_variable(text, expected):
    assert Secrets().masked(text) == expected


@pytest.mark.parametrize("quote", [str, repr, json.dumps, quoteattr])
@pytest.mark.parametrize(
    "text",
    [
        "404 for https://host/a?token=%s, twice",
        "https://host/a?page=2&access_token=%s&next=3",
        "https://bucket/a?X-Amz-Date=1&X-Amz-Signature=%s",
        "sent Bearer %s.",
        "Authorization: Basic %s",
        '{"authorization": "token %s"}',
        "[(b'x-api-key', b'%s')]",
        "curl -H 'PRIVATE-TOKEN: %s'",
    ],
)
@pytest.mark.parametrize("token", ["eyJh.4f9a_1c-07%2Fb=", "opensesame"])
def test_a_token_in_a_url_or_a_header_needs_no_variable(text, quote, token):
    assert Secrets().masked(quote(text % token)) == quote(text % ("*" * len(token)))


@pytest.mark.parametrize(
    "text",
    [
        "Bearer authentication failed",
        "no authorization: please log in",
        'get(f"{url}?token={token}", headers={"Authorization": f"Bearer {token}"})',
        "tcp://host:1?world_size=1000000&tokenizer=sentencepiece",
        "per-token: 0.001234, cache-key=4f9a1c07",
    ],
)
def test_text_that_only_speaks_of_tokens_stays(text):
    assert Secrets().masked(text) == text


LONG = "sk-QZ" + "".join(f"{number}xKq" for number in range(30))


def shortened_by_unittest(text):
    with pytest.raises(AssertionError) as error:
        unittest.TestCase().assertEqual(text, "other")
    return str(error.value).splitlines()[0]


def shortened_by_pytest(text):
    with pytest.raises(AssertionError) as error:
        assert text == "other"
    return str(error.value)


@pytest.mark.parametrize("shorten", [shortened_by_unittest, lambda text: saferepr(text, 30)])
def test_both_ends_of_a_shortened_secret_are_masked(shorten):
    assert "xKq" in shorten(LONG)
    masked = Secrets.of({"API_KEY": LONG}).masked(shorten(LONG))
    assert re.match(r"'\*+(\.\.\.|\[\d+ chars\])\*+'", masked)


def test_the_end_of_a_shortened_url_is_masked_beside_the_whole_one():
    assert "xKq" not in Secrets().masked(shortened_by_pytest(f"https://host/?token={LONG}"))


def test_a_word_that_starts_like_a_secret_stays_unless_it_is_cut_there():
    assert Secrets.of({"A_KEY": "load-4f9a1c"}).masked("load it... now") == "load it... now"


texts = st.text("ab", max_size=14)


@given(texts, st.text("ab", min_size=6, max_size=7), st.text("ab", min_size=1, max_size=8))
def test_an_error_matches_the_masked_message_exactly_if_it_matched_the_raw_one(text, value, error):
    message = f"{text}{value}{text}"
    masked = Secrets.of({"A_KEY": value}).keeping([error]).masked(message)
    assert (error in masked) == (error in message)
    assert len(masked) == len(message)


@given(texts, st.text("ab", min_size=6, max_size=7), st.text("ab*", max_size=8))
def test_a_selector_that_matched_an_id_matches_it_masked(text, value, pattern):
    test, selector = TestId(f"f.py::test[{text}{value}]"), f"f.py::test[{pattern}]"
    masked = Secrets.of({"A_KEY": value}).keeping(literal_phrases([selector])).masked_id(test)
    assert glob(selector, masked) >= glob(selector, test)
    assert "*" not in masked


def test_no_command_writes_a_secret_of_plain_junit(cli, monkeypatch):
    monkeypatch.setenv("HUB_TOKEN", TOKEN)
    path = junit(
        **{
            "test_login": f"PermissionError: the hub refused {TOKEN}, as it has expired",
            "test_fetch[https://me:hunter2@host]": "OSError: no route to https://me:hunter2@host",
            f"test_sign[{TOKEN}]": "ValueError: a bad signature",
        }
    )
    printed = [
        cli("report", path, "--html", "page.html").text,
        cli("history", "add", path).text,
        cli("history", "show", "test_fetch", "--html", "history.html").text,
        cli("add", path, "--write").text,
        cli("explain", "test_login", "--run", path).text,
    ]
    everything = "\n".join([*printed, all_that_was_written()])
    assert "test_fetch[https://me:(secret)@host]" in everything
    assert "4f9a1c" not in everything
    assert "hunter2" not in everything
    assert cli("report", path).status == 0
    monkeypatch.delenv("HUB_TOKEN")
    assert cli("report", "test-results", "--out", "elsewhere").status == 0


def test_tests_that_differ_only_in_a_secret_stay_two_tests(cli):
    path = junit(**{"test_x[ftp://a:wrong@h]": "refused", "test_x[ftp://a:right@h]": ""})
    assert cli("report", path).last_line == "FAIL: 1 regression"
    assert Folder("test-results").statuses() == {
        "test_x[ftp://a:(secret)@h]": "regression",
        "test_x[ftp://a:(secret)@h][#2]": "passed",
    }


@pytest.mark.parametrize("value", ["RuntimeError", "backend failed to", "test_compile", "float16"])
def test_a_secret_that_the_table_happens_to_name_changes_no_match(cli, monkeypatch, value):
    listed = "expect: fail, error: 'Error: backend fail', tests: ['test_a.py::test_compile[fl*']"
    write("skiplists/t.yaml", entries(listed))
    path = junit(**{"test_compile[float16]": "RuntimeError: backend failed to start"})
    monkeypatch.setenv("STEP_KEY", value)
    assert cli("report", path, "--out", "here").status == 0
    monkeypatch.delenv("STEP_KEY")
    assert cli("report", "here", "--out", "there").status == 0
    assert list(Folder("there").statuses().values()) == ["xfail"]


def test_a_part_of_a_test_files_path_is_no_secret(cli, monkeypatch):
    monkeypatch.setenv("BUILDKITE_STEP_KEY", "inductor")
    run = store_run("run", {"inductor/test_a.py::test_x": "failed:inductor gave up"})
    assert "inductor gave up" in cli("report", run).out


def test_a_mask_matches_no_other_text(cli):
    write("skiplists/t.yaml", entries("expect: fail, error: 'bad key abcdef', tests: 'a.py::t'"))
    assert cli("report", store_run("run", {"a.py::t": "failed:bad key ******"})).status == 1


@pytest.mark.parametrize(
    "message", ["KeyError: no such key as ******** here", "OSError: me:***@host is not there"]
)
def test_add_puts_no_mask_into_an_error(cli, message):
    run = store_run("run", {"a.py::t": f"failed:{message}"})
    cli("add", run, "--write")
    [error] = load_table(table_files(Path("skiplists"))).errors
    assert "*" not in error
    assert cli("report", run).status == 0


def test_what_an_earlier_release_left_raw_in_the_history_is_masked(cli, monkeypatch):
    url, token = "https://me:hunter2hunter2@example.com", "tok-0123456789"
    failure = f'<failure message="denied {token}"/>'
    case = f'<testcase classname="test_a" name="test_get[{url}]">{failure}</testcase>'
    with monkeypatch.context() as patch:  # torchgate 0.2 did not mask plain JUnit.
        patch.setattr(Secrets, "occur_in", lambda self, text: False)
        cli("history", "add", write("old.xml", f"<testsuite>{case}</testsuite>"))
    monkeypatch.setenv("MY_TOKEN", token)
    with open_history(Path("history.db")) as history:
        [run] = history.with_records(history.runs)
    assert [(r.id, r.attempts[0].message) for r in run.records] == [
        ("test_a.py::test_get[https://me:(secret)@example.com]", "denied " + "*" * len(token))
    ]
    assert "me:(secret)@" in cli("history", "show", "test_get").out
