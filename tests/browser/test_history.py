"""The history's page."""

import json
import re

import pytest
from playwright.sync_api import expect

from runner.model.runs import Selection
from tests.browser.steps import causes, chip, choose, open_row, search, section, view
from tests.support import CPU, op_test, store_run

DAY, FIRST = 86_400, 1_767_225_600  # 2026-01-01
OUTCOMES = {"P": "passed", "F": "failed:boom", "X": "expected_failure"}


@pytest.fixture
def page(visit, morning):
    return visit(morning / "history.html")


@pytest.fixture
def history_page(cli, visit):
    """Open the page of the runs under `nights`."""

    def open_page():
        cli("history", "add", "nights")
        cli("history", "show", "--html", "history.html")
        return visit("history.html")

    return open_page


def store_nights(marks_by_name, facts=CPU, first=0, **fields):
    """For each test, a mark for each night. `.` is no result."""
    for night, marks in enumerate(zip(*marks_by_name.values(), strict=True), first):
        results = {"a.py::test_steady": "passed"}
        for name, mark in zip(marks_by_name, marks, strict=True):
            if mark in OUTCOMES:
                results[f"a.py::test_{name}"] = OUTCOMES[mark]
        options = {"started": FIRST + night * DAY, "label": f"llvm-{night}", **fields}
        store_run(f"nights/{night}", results, facts, **options)


def bars(strip, kind):
    """The nights on which a strip has a bar of this kind."""
    return [int(x) for x in re.findall(r"M(\d+)", strip.locator(f".{kind}").get_attribute("d"))]


def test_a_cause_is_one_row_and_a_night_is_one_column(page):
    expect(causes(page, "Broke")).to_have_text(
        [re.compile("^16RuntimeError: erf is broken"), re.compile("^1ValueError: deep down")]
    )
    assert bars(causes(page, "Broke").first, "failed") == [5]
    causes(page, "Flaky").click()
    on_gfx942, on_gfx950 = section(page, "Flaky").locator("a.row").all()
    assert bars(on_gfx942, "mixed") == [1, 3, 5]
    assert bars(on_gfx950, "mixed") == [3, 5]  # It had no run on the second night.
    strips = [strip.bounding_box() for strip in page.locator(".strip").all()]
    assert len({(round(box["x"]), round(box["width"])) for box in strips}) == 1


def test_what_fails_every_night_is_apart_from_what_was_fixed_or_lost(page):
    expect(causes(page, "Fails every night")).to_have_text([re.compile("^1NotImplementedError")])
    expect(causes(page, "Fixed")).to_have_text([re.compile("^1was wrong")])
    expect(causes(page, "Lost")).to_have_text([re.compile("^1no topk")])
    assert bars(causes(page, "Lost"), "lost") == [3, 4, 5]


def test_a_failing_test_that_vanishes_does_not_raise_the_pass_rate(page):
    page.locator(".card", has_text="default gfx942").click()
    expect(section(page, "default gfx942")).to_contain_text("94.90%, 335 of 353 tests pass")
    expect(page.locator(".scale")).to_have_text(["100%0", "200", "4000"])
    page.get_by_text("Night by night").click()
    passed = ["335", "351", *["350"] * 4]
    expect(page.locator("tbody td:nth-child(4)")).to_have_text(passed)
    expect(page.locator("tbody td:nth-child(6)")).to_have_text(["1", "1", "1", "0", "0", "0"])


def test_any_test_is_found_and_has_an_address(page):
    search(page, "TestNN.test_plain_299")
    expect(page.locator("a.row")).to_contain_text(["passing since", "passing since"])
    search(page, "test_long")
    page.get_by_role("link", name="List 1 test").click()
    expect(page.locator("a.row")).to_contain_text(["gfx942"])
    page.go_back()
    view(page, "Tests")
    open_row(page, "gfx950")
    page.reload()
    record = page.get_by_role("dialog").locator(".record", has_text="gfx950")
    expect(record).to_contain_text(re.compile(r"Since2026-03-04 .* build-3Last passed.* build-2"))


def test_the_page_of_one_test_opens_on_it_and_files_are_listed(cli, visit):
    for night, tests in enumerate(("abc", "ab")):
        results = {f"a.py::test_{letter}": "passed" for letter in tests}
        store_run(f"nights/{night}", results, started=1e9 + night)
    cli("history", "add", "nights")
    cli("history", "show", "test_b", "--html", "history.html")
    page = visit("history.html")
    expect(page.locator("a.row")).to_contain_text(["a.py::test_b"])
    view(page, "Files")
    expect(section(page, "gained or lost")).to_contain_text("3 to 2")


def test_a_filter_chooses_the_cards_and_changes_no_rate(page):
    choose(page, "Family", "gfx942")
    search(page, "test_nn.py")
    chip(page, "always failing").click()
    expect(page.locator(".card")).to_have_count(1)
    expect(page.locator(".card")).to_contain_text("94.90% 335 of 353 tests pass")
    expect(page.locator(".card")).to_contain_text("down 4.25 points since 2026-02-28")


def test_the_page_has_the_numbers_of_the_terminal_and_the_json(page, morning, cli):
    words = ["history", "show", "--history", morning / "history.db"]
    overview = json.loads(cli(*words, "--format", "json").out)
    terminal = cli(*words).out
    assert overview["tests"]["broke"] == 17
    assert "Broke (17 tests, 2 causes)" in terminal
    expect(section(page, "Broke")).to_contain_text("17 tests, 2 causes")
    expect(chip(page, "broke")).to_have_text("17 broke")
    chip(page, "broke").click()
    expect(page.get_by_role("navigation")).to_contain_text("17 tests")
    view(page, "Pass rate")
    page.get_by_text("Night by night").first.click()
    for row in section(page, "default gfx942").locator("tbody tr").all():
        cells = row.locator("td").all_text_contents()
        assert re.search(" +".join(map(re.escape, cells)), terminal)


def test_a_cause_that_broke_twice_shows_its_newest_break(history_page):
    store_nights({"early": "PFFF", "late": "PPPF"})
    row = causes(history_page(), "Broke")
    expect(row).to_contain_text("test_late and 1 more")
    expect(row).to_contain_text("failing since 2026-01-04")
    expect(row).to_contain_text("broke between llvm-2 and llvm-3")


def test_a_narrowed_run_says_nothing_of_other_tests(history_page):
    store_nights({"a": "PF"})
    store_nights({"a": "."}, first=2, selection=Selection(keyword="steady"))
    page = history_page()
    expect(causes(page, "Broke")).to_contain_text("test_a")
    expect(section(page, "Lost")).to_have_count(0)
    expect(page.locator(".card")).to_contain_text("1 of 2 tests pass")


def test_an_upgrade_keeps_the_order_of_time(history_page):
    store_nights({"now_broken": "FP", "now_fixed": "PF"}, CPU.updated({"torch": "2.9.0"}))
    store_nights({"now_broken": "F", "now_fixed": "P"}, CPU.updated({"torch": "2.10.0"}), first=2)
    page = history_page()
    expect(causes(page, "Broke")).to_have_text([re.compile("^1boom.*test_now_broken")])
    expect(causes(page, "Fixed")).to_have_text([re.compile("^1boom.*test_now_fixed")])
    assert bars(causes(page, "Broke"), "failed") == [0, 2]


def test_neither_a_new_nor_an_expected_failure_fails_every_night(history_page):
    store_nights({"old": "FFF", "new": "..F", "expected": "XXX"})
    page = history_page()
    expect(causes(page, "Fails every night")).to_have_text([re.compile("^1boom.*test_old")])
    expect(causes(page, "Newly failing")).to_have_text([re.compile("^1boom.*test_new")])
    expect(page.locator(".card")).to_contain_text("1 of 3 tests pass")


def test_a_test_is_lost_for_a_month_only(history_page):
    store_nights({"long_gone": "F" + "." * 30, "just_gone": "F" * 30 + "."})
    page = history_page()
    expect(causes(page, "Lost")).to_have_text([re.compile("^1boom.*test_just_gone")])
    expect(page.locator(".card")).to_contain_text("1 of 2 tests pass")


def test_the_last_error_is_the_tests_own(history_page):
    results = {op_test(op, "int8"): f"failed:no kernel for {op}" for op in ("erf", "topk")}
    store_run("nights/0", results, started=FIRST)
    page = history_page()
    causes(page, "Newly failing").filter(has_text="no kernel for <op>").click()
    expect(open_row(page, "topk")).to_contain_text("Last errorno kernel for topk")


def test_both_pages_say_when_a_flaky_test_last_passed(history_page, cli, visit):
    store_nights({"a": "PFPPF"})
    last_passed = re.compile("Last passed2026-01-04.* llvm-3")
    page = history_page()
    causes(page, "Flaky").click()
    expect(open_row(page, "test_a")).to_contain_text(last_passed)
    cli("report", "nights/4", "--history", "history.db", "--html", "report.html")
    page = visit("report.html", "view=results")
    expect(open_row(page, "test_a")).to_contain_text(last_passed)


def test_the_report_page_names_the_builds_of_its_baseline_and_its_own(cli, visit):
    store_nights({"a": "PF"})
    cli("report", "nights/1", "--baseline", "nights/0", "--html", "report.html")
    page = visit("report.html", "view=results")
    expect(open_row(page, "test_a")).to_contain_text("broke between llvm-0 and llvm-1")


def test_a_machine_and_a_state_can_be_searched_for(page):
    search(page, "gfx950 broke test_nn")
    expect(causes(page, "Broke")).to_have_text([re.compile("^1ValueError: deep down")])


@pytest.mark.parametrize("address", ["view=rates", "view=files", "test=a.py::test_a"])
def test_no_table_is_cut_on_a_phone(history_page, visit, address):
    store_nights({"a": "PF."}, label="llvm-" + "0123456789" * 4)
    history_page()
    page = visit("history.html", address)
    page.set_viewport_size({"width": 320, "height": 640})
    if address != "view=files":
        page.get_by_text("Night by night").click()
    table = page.locator(".scrolls")
    expect(table).to_be_visible()
    assert table.evaluate("table => table.scrollWidth <= table.clientWidth")
