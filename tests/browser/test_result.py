"""One opened result of the report: that it is the right one, and what it shows."""

import re
import sys

import pytest
from playwright.sync_api import expect

from runner.model.records import Attempt, Interference, Outcome, set_aside
from runner.model.runs import Shard
from tests.browser.steps import causes, chip, copied, open_row, search, section, view
from tests.support import CPU, attempts, store_run, write

TEST = "a.py::TestA::test_a"


@pytest.fixture
def report(cli, visit):
    def report(*paths, address=""):
        cli("report", *paths, "--html", "report.html")
        return visit("report.html", address)

    return report


@pytest.mark.parametrize(
    "second",
    [{}, {"shard": Shard(2, 2)}, {"facts": CPU.updated({"own": "x"})}],
    ids=["the same family", "another shard", "a fact that only one machine has"],
)
def test_the_result_that_was_clicked_opens(report, second):
    store_run("runs/one", {TEST: "failed:first error"})
    store_run("runs/two", {TEST: "failed:second error"}, **second)
    page = report("runs", address="view=results")
    for error in ("first error", "second error"):
        expect(open_row(page, error).locator(".lead")).to_contain_text(error)
        page.keyboard.press("Escape")


def test_a_link_to_a_machine_that_lacks_the_test_says_so(report):
    store_run("runs/one", {TEST: "passed"})
    store_run("runs/two", {"a.py::test_b": "passed"}, CPU.updated({"arch": "s390x"}))
    page = report("runs", address=f"test={TEST}&in=s390x")
    expect(page.get_by_role("dialog")).to_contain_text("lacks the result that the link names")


def test_words_from_the_body_of_any_attempts_message_are_found(report):
    first = Attempt(Outcome.FAILED, 1, "Not close\n\nMismatched elements: 7")
    store_run("run", {TEST: (first, *attempts("failed:other")), "a.py::test_b": "failed:other"})
    page = report("run", address="view=results")
    search(page, "mismatched elements")
    expect(page.locator("a.row")).to_have_text([re.compile("test_a")])


def test_an_attempt_that_was_set_aside_is_shown_as_such(report):
    [failure] = attempts("failed:out of memory")
    store_run("run", {TEST: (set_aside(failure, Interference.MEMORY), *attempts("passed"))})
    detail = open_row(report("run", address="view=results"), "test_a")
    expect(detail.locator(".lead")).to_contain_text("passed")
    expect(detail.locator("summary").first).to_contain_text(
        "failed, 0.10 s set aside It does not count, as it lacked memory beside other workers."
    )


def test_repro_names_the_checkout_and_the_interpreter_of_the_run(report):
    write("pytorch/test/run_test.py", "")
    target = {"--pytorch": "pytorch", "--python": sys.executable}
    store_run("run", {TEST: "failed:boom", "a.py::test_b": "passed"}, target=target)
    page = report("run", address="view=results")
    for name in ("test_a", "test_b"):
        expect(open_row(page, name)).to_contain_text(f"--pytorch pytorch --python {sys.executable}")
        page.keyboard.press("Escape")


def test_the_log_shows_the_failures_own_section(report):
    store_run("run", {TEST: (Attempt(Outcome.FAILED, 1, "boom", "logs/001.log:1"),)})
    lines = [
        f"{TEST} FAILED",
        *["another test PASSED"] * 1000,
        "===== FAILURES =====",
        "_____ TestA.test_another _____",
        "the output of another",
        "_____ TestA.test_a _____",
        "----- Captured stdout call -----",
        "its own output",
        "===== short test summary info =====",
    ]
    write("run/logs/001.log", "\n".join(lines))
    detail = open_row(report("run"), "test_a")
    expect(detail.get_by_role("region", name="Section")).to_have_text("\n".join(lines[-4:-1]))


def test_the_command_for_an_xpass_can_be_copied(report):
    store_run("run", {TEST: "unexpected_success"})
    page = report("run")
    in_the_list = section(page, "XPASS").locator(".command").get_by_role("button")
    assert copied(page, in_the_list) == "torchgate add run --write"
    in_the_detail = open_row(page, "test_a").locator(".command", has_text="Mend the table")
    assert copied(page, in_the_detail.get_by_role("button")) == "torchgate add run --write"


def test_back_from_a_result_returns_to_its_row(visit, morning):
    page = visit(morning / "pages/report.html", "view=results")
    row = page.locator("a.row").nth(80)
    row.click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.go_back()
    expect(row).to_be_focused()
    expect(row).to_be_in_viewport()


def test_back_from_another_view_returns_to_the_link_that_led_there(visit, morning):
    page = visit(morning / "pages/report.html")
    causes(page, "Regressions").first.click()
    link = section(page, "Passed").get_by_role("link")
    link.click()
    expect(page.locator("nav [aria-current]")).to_have_text("Results")
    search(page, "test_plain_007")
    page.go_back()
    page.go_back()
    expect(link).to_be_focused()
    expect(link).to_be_in_viewport()


def test_the_heat_map_keeps_its_denominator_under_a_filter_on_outcomes(visit, morning):
    page = visit(morning / "pages/report.html")
    view(page, "Operators")
    whole = section(page, "Support").get_by_role("heading").inner_text()
    chip(page, "regression").click()
    expect(page.locator(".heat tbody th")).to_have_text(["All", "erf"])
    expect(page.get_by_role("link", name="erf, all dtypes")).to_have_text("16/48")
    expect(section(page, "Support").get_by_role("heading")).to_have_text(whole)
    page.get_by_role("link", name="erf, all dtypes").click()
    expect(page.locator("a.row")).to_have_count(48)


def test_lost_tests_are_listed_and_can_be_searched(report):
    tests = [f"a.py::TestA::test_{name}" for name in ("stays", "vanishes", "starts_to_skip")]
    store_run("old", dict.fromkeys(tests, "passed"), started=1)
    store_run("new", {tests[0]: "passed", tests[2]: "skipped:no device"}, started=2)
    page = report("new", "--baseline", "old")
    expect(causes(page, "Lost tests")).to_contain_text("a.py has lost 2 of its 3 tests")
    accept = section(page, "Lost tests").locator(".command").get_by_role("button")
    assert copied(page, accept) == "torchgate add new test-results --losses --write"
    search(page, "vanishes")
    expect(open_row(page, "test_vanishes")).to_contain_text("lost It no longer exists here")
    page.keyboard.press("Escape")
    search(page, "starts_to_skip")
    view(page, "Results")
    for words in ("PyTorch now skips it", "no device"):
        expect(open_row(page, words).locator(".lead")).to_contain_text(words)
        page.keyboard.press("Escape")


def test_a_loss_that_only_a_count_shows_is_listed_by_its_file(cli, report):
    store_run("old", {f"a.py::test_{number}": "passed" for number in range(4)}, started=1)
    cli("add", "old", "--write")
    store_run("new", {"a.py::test_0": "passed"}, started=2)
    expect(section(report("new"), "Lost tests")).to_contain_text("3 tests by count")
