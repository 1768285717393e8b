"""The report, as somebody uses it in the morning."""

import json
import re
from pathlib import Path
from urllib.parse import urlparse

import pytest
from playwright.sync_api import expect

from runner.model.records import Attempt, Outcome
from tests.browser.nights import LOG_LINE
from tests.browser.steps import causes, chip, choose, copied, open_row, search, section, view
from tests.support import CPU, store_run, torchgate, write


@pytest.fixture
def page(visit, morning):
    return visit(morning / "pages/report.html")


def matches(page):
    return page.get_by_role("navigation").get_by_role("status")


def test_the_first_screen_says_what_broke_since_when_and_whose_it_is(page):
    expect(page.locator("h1")).to_contain_text("FAIL 33 regressions, 2 XPASS")
    expect(page.locator("header")).to_contain_text("2026-03-05 23:30 UTC")
    expect(causes(page, "Regressions")).to_have_text(
        [
            re.compile("32RuntimeError: erf is broken.*gfx942, .*gfx950 . module: ops *broke"),
            re.compile("1ValueError: deep down.*since 2026-03-04.*module: nn *continuing"),
        ]
    )
    expect(causes(page, "Regressions").first).to_contain_text(re.compile("erf . bfloat16, float16"))
    expect(causes(page, "XPASS")).to_contain_text("Passes now: Wrong for empty input")
    expect(causes(page, "XPASS")).not_to_contain_text("and 1 more")  # one test, on two families
    expect(causes(page, "XPASS")).to_be_in_viewport()
    expect(causes(page, "XPASS").locator(".tag")).to_have_text("now passing")
    accept = section(page, "Regressions").locator(".command").get_by_role("button")
    assert re.fullmatch("torchgate add nights/5 .*--write", copied(page, accept))


def test_skipped_tests_are_counted_by_reason(page):
    chip(page, "skipped").click()
    expect(page.locator(".summary")).to_have_text(["6Only runs on cpu", "2test is slow"])
    detail = open_row(page, "test_slow")
    expect(detail).to_contain_text("skipped test is slow")
    expect(detail).to_contain_text("repro nights/5/gfx942/default test_nn.py::TestNN::test_slow")


@pytest.mark.parametrize(
    ("words", "number"),
    [
        ("FLOAT16 conv3d", 16),
        ("TestNN.test_long", 2),
        ("test_long (__main__.TestNN)", 2),
        ("test_nn.py::TestNN::test_plain_007", 2),
        ("nn.functional.conv3d form3", 6),
        ("ValueError: deep down", 1),
        ("test_barrier [dist-nccl]", 2),
        ("complex solver", 2),
        ("a* \\ (", 0),
        ("test_long gfx950", 1),
        ("test_long rocm", 2),
        ("the_frame_that_raised", 1),
        ("test/test_nn.py::TestNN::test_long", 2),
        ("/src/pytorch-2.8/test/distributed/test_ranks.py", 4),
        ("test\\distributed\\test_ranks.py", 4),
        ("skipped", 8),
    ],
)
def test_words_match_in_any_order_and_in_any_spelling(visit, morning, words, number):
    page = visit(morning / "pages/report.html")
    search(page, words)
    expect(matches(page)).to_have_text(re.compile(f"^{number} results?$"))


def test_a_search_filters_the_failures_themselves(page):
    search(page, "form3 bfloat16")
    expect(causes(page, "Regressions")).to_have_text([re.compile("^2RuntimeError: erf is broken")])
    expect(page.locator("a.row")).to_have_text([re.compile("test_form3_erf_cpu_bfloat16")] * 2)


def test_everything_follows_the_filters(page):
    choose(page, "Family", "gfx950")
    expect(chip(page, "regression")).to_have_text("17 regression")
    choose(page, "Owner", "module: ops")
    choose(page, "Dtype", "float16")
    expect(causes(page, "Regressions")).to_have_text([re.compile("^8RuntimeError")])
    expect(chip(page, "XPASS")).to_have_text("0 XPASS")
    view(page, "Operators")
    expect(section(page, "Support")).to_contain_text("9 of 17 tests passed, 1 skipped")
    view(page, "Time")
    expect(page.locator("a.row")).to_have_text([re.compile("test_ops.py default gfx950")])
    expect(page.locator(".lane i")).to_have_count(1)
    choose(page, "Suite", "distributed")
    expect(page.locator("main")).to_have_text("Nothing matches the search and filters.")
    page.get_by_role("button", name="Clear filters").click()
    choose(page, "Change", "continuing")
    choose(page, "Operator", "(none)")
    expect(chip(page, "regression")).to_have_text("1 regression")


def test_releases_are_told_apart(cli, visit):
    for torch, outcome in (("2.9.1", "passed"), ("2.13.0", "failed:boom")):
        store_run(f"runs/{torch}", {"a.py::test_a": outcome}, CPU.updated({"torch": torch}))
    cli("report", "runs", "--html", "report.html")
    page = visit("report.html")
    expect(page.locator("select")).to_have_text([re.compile(r"Release2\.92\.13")])
    choose(page, "Release", "2.9")
    expect(chip(page, "regression")).to_have_text("0 regression")


def test_an_upgrade_leads_with_what_broke_and_new_only_says_what_it_forgives(cli, visit):
    old, new = (CPU.updated({"torch": torch}) for torch in ("2.12.0", "2.13.0"))
    store_run("old", {"a.py::test_a": "failed:known", "a.py::test_b": "passed"}, old)
    store_run("new", {"a.py::test_a": "failed:known", "a.py::test_b": "failed:fresh"}, new)
    cli("report", "new", "--baseline", "old", "--html", "upgrade.html")
    page = visit("upgrade.html")
    expect(page.locator("header")).to_contain_text("Since torch 2.12: 1 broke, 1 continuing")
    expect(causes(page, "Regressions")).to_contain_text(["fresh", "known"])
    store_run("again", {"a.py::test_a": "failed:known", "a.py::test_b": "passed"}, old)
    cli("report", "again", "--baseline", "old", "--new-only", "--html", "gate.html")
    expect(causes(visit("gate.html"), "Regressions")).to_contain_text("forgiven by --new-only")


def test_an_address_survives_reload_and_back_and_can_be_sent(page, visit, morning):
    search(page, "barrier")
    choose(page, "Family", "gfx950")
    view(page, "Results")
    detail = open_row(page, "dist-nccl")
    link = copied(page, detail.get_by_role("button", name="Copy link"))
    page.reload()
    expect(detail).to_contain_text("gfx950/distributed")
    page.go_back()
    expect(detail).to_be_hidden()
    expect(page.locator("a.row")).to_have_count(2)
    page.go_back(), page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("barrier")
    expect(matches(page)).to_have_text("4 results")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("")

    visit(morning / "pages/report.html", link.partition("#")[2])
    expect(detail).to_contain_text("--variant dist-nccl --bisect")
    visit(morning / "pages/report.html", "test=gone&suite=other&view=x&page=-1")
    expect(detail).to_contain_text("This page has no such test.")
    expect(page.locator("select[name=suite]")).to_have_value("other")


def test_every_result_can_be_reached_and_opened(page):
    causes(page, "Regressions").first.click()
    section(page, "Regressions").get_by_role("button", name="Next").click()
    page.reload()
    expect(section(page, "Regressions")).to_contain_text("21 to 32 of 32")
    expect(open_row(page, "form7_erf_cpu_bfloat16")).to_contain_text("erf is broken")
    page.keyboard.press("Escape")
    view(page, "Results")
    page.get_by_role("spinbutton").fill("6")
    page.keyboard.press("Enter")
    expect(page.locator(".pager")).to_contain_text("501 to 600 of 720")
    expect(open_row(page, "test_plain")).to_contain_text("Attempt 1 of 1 passed, 0.10 s")


def test_a_long_traceback_keeps_the_frame_that_raised_and_marks_its_cut(page):
    detail = open_row(page, "test_long")
    expect(detail.locator("details[open] .traceback mark")).to_contain_text("the_frame_that_raised")
    expect(detail.locator("details[open] .traceback mark")).to_be_in_viewport()
    expect(detail).to_contain_text("Last passed2026-03-03 build-2")
    text = copied(page, detail.get_by_role("button", name="Copy for a tracker"))
    assert text.startswith("### `ValueError: deep down`\n")
    assert re.search(r"in wrapper\n\[[\d,]+ characters cut here\]\n  File", text)
    command = "torchgate repro nights/5/gfx950/default test_nn.py::TestNN::test_long"
    assert text.endswith(f"raised\nValueError: deep down\n```\n\n```\n{command}\n```\n")
    assert copied(page, detail.locator(".command").get_by_role("button")) == command


def test_the_log_opens_at_the_right_line(page):
    attempt = open_row(page, "test_long").locator("details[open]")
    line = attempt.locator(f".log mark[data-line='{LOG_LINE}']")
    attempt.locator(".log").scroll_into_view_if_needed()
    expect(line).to_contain_text("test_long FAILED")
    expect(line).to_be_in_viewport()

    def as_a_server_sends_it(route):
        log = Path(urlparse(route.request.url).path)
        route.fulfill(body=log.read_text(), content_type="text/plain")

    page.context.route("**/*.log", as_a_server_sends_it, times=1)
    with page.context.expect_page() as opened:
        attempt.get_by_role("link", name="Open the whole log").click()
    lines_shown = """() => scrollY && [scrollY, scrollY + innerHeight].map(
        (y) => 800 * y / document.documentElement.scrollHeight)"""
    first, last = opened.value.wait_for_function(lines_shown).json_value()
    assert first < LOG_LINE < last


def test_a_listed_test_shows_its_line_and_links_its_issue(page):
    search(page, "test_listed")
    detail = open_row(page, "test_listed")
    expect(detail).to_contain_text("Ownermath librariesTable lineskiplists/rocm.yaml:7 No complex")
    expect(detail.get_by_role("link")).to_have_attribute("href", "https://example.org/issues/412")
    page.keyboard.press("Escape")
    search(page, "test_deselected")
    expect(open_row(page, "test_deselected")).to_contain_text("Issuejavascript:alert(1)")
    expect(detail.get_by_role("link")).to_have_count(0)


def test_the_heat_map_agrees_with_ops_and_a_cell_opens_its_tests(page, morning):
    view(page, "Operators")
    for row in json.loads(torchgate(morning, "ops", "nights/5", "--format", "json").out):
        ran = row["passed"] + row["failed"]
        label = rf"^{row['op']}, {row['dtype']}: {row['passed']} of {ran} .* {row['skipped']} skip"
        expect(page.get_by_role("link", name=re.compile(label))).to_be_visible()
    expect(page.locator(".heat tbody th")).to_have_text(
        ["All", "erf", "nn.functional.conv3d", "sort", "to", "topk"]
    )
    page.get_by_role("link", name="erf, float16").click()
    expect(page.locator("a.row")).to_have_text([re.compile("regression.*erf_cpu_float16")] * 16)


def test_the_keyboard_reaches_everything(page):
    press = page.keyboard.press
    press("/")
    page.keyboard.type("erf")
    expect(page).to_have_url(re.compile("q=erf$"))
    while not page.evaluate("document.activeElement.matches('.summary')"):
        press("Tab")
    press("Enter")
    expect(page.locator(":focus")).to_have_attribute("aria-expanded", "false")
    press("Space"), press("Tab"), press("Enter")
    expect(page.get_by_role("button", name="Close")).to_be_focused()
    press("Escape")
    expect(page.locator("a.row").first).to_be_focused()
    view(page, "Operators")
    page.locator(".heat a[tabindex='0']").focus()
    press("ArrowDown"), press("ArrowRight"), press("Enter")
    expect(page).to_have_url(re.compile("op=erf&dtype=bfloat16"))


def test_test_text_stays_text(cli, visit):
    markup = "</script><img src=x onerror=alert(1)>```$&"
    name = f"a.py::test_x[{markup} it's \u202e]"
    failure = Attempt(Outcome.FAILED, 0, f"{markup}\x1b[2J", "logs/001.log:1")
    store_run("run", {name: (failure,), "a.py::test_y[a $& b]": "passed"})
    write("run/logs/001.log", markup)
    cli("report", "run", "--html", "report.html")
    page = visit("report.html")
    detail = open_row(page, "test_x")
    expect(detail.locator(".message")).to_have_text(f"{markup}\\x1b[2J")
    expect(detail.locator(".log")).to_have_text(markup)
    expect(detail.locator("h2")).to_contain_text("it's \\u202e]")
    expect(page.locator("img")).to_have_count(0)
    text = copied(page, detail.get_by_role("button", name="Copy for a tracker"))
    assert f"\n````\n{markup}\\x1b[2J\n````\n" in text
    visit("report.html", "view=results")
    expect(open_row(page, "test_y")).to_contain_text("torchgate repro run 'a.py::test_y[a $& b]'")


def test_a_run_with_no_results_shows_its_problem(cli, visit):
    write("empty/notes.txt", "")
    cli("report", "empty", "--html", "report.html")
    page = visit("report.html")
    expect(page.locator("h1")).to_contain_text("INCOMPLETE")
    expect(page.get_by_role("region", name="Problems")).to_contain_text("holds no run folder")
