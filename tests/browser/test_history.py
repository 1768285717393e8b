"""The history's page."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import causes, choose, open_row, search, section, view
from tests.support import store_run


@pytest.fixture
def page(visit, morning):
    return visit(morning / "history.html")


def bars(strip, kind):
    """The nights on which a strip has a bar of this kind."""
    return [int(x) for x in re.findall(r"M(\d+)", strip.locator(f".{kind}").get_attribute("d"))]


def test_a_cause_is_one_row_and_a_night_is_one_column(page):
    expect(causes(page, "Broke")).to_have_text(
        [re.compile("^32RuntimeError: erf is broken"), re.compile("^1ValueError: deep down")]
    )
    assert bars(causes(page, "Broke").first, "failed") == [5]
    causes(page, "Flaky").click()
    on_gfx942, on_gfx950 = section(page, "Flaky").locator("a.row").all()
    assert bars(on_gfx942, "mixed") == [1, 3, 5]
    assert bars(on_gfx950, "mixed") == [3, 5]  # It had no run on the second night.
    strips = [strip.bounding_box() for strip in page.locator(".strip").all()]
    assert len({(round(box["x"]), round(box["width"])) for box in strips}) == 1


def test_what_fails_every_night_is_apart_from_what_was_fixed_or_lost(page):
    expect(causes(page, "Fails every night")).to_have_text([re.compile("^2NotImplementedError")])
    expect(causes(page, "Fixed")).to_have_text([re.compile("^2was wrong")])
    expect(causes(page, "Lost")).to_have_text([re.compile("^1no topk")])
    assert bars(causes(page, "Lost"), "lost") == [3, 4, 5]


def test_a_failing_test_that_vanishes_does_not_raise_the_pass_rate(page):
    page.locator(".card", has_text="default gfx942").click()
    expect(page.locator("figcaption").first).to_have_text("Pass rate 94.90%, 335 of 353")
    expect(page.locator(".scale")).to_have_text(["100%0", "200", "4000"])
    page.get_by_text("Night by night").click()
    passed = ["335 of 353", "351 of 353", *["350 of 353"] * 4]
    expect(page.locator("tbody td:nth-child(4)")).to_have_text(passed)
    expect(page.locator("tbody td:nth-child(6)")).to_have_text(["1", "1", "1", "0", "0", "0"])


def test_the_pass_rate_follows_the_search_and_says_which_way_it_goes(page):
    choose(page, "Family", "gfx950")
    search(page, "test_nn.py fixed")
    expect(page.locator(".card")).to_have_text(
        "default gfx950100.00% 1 of 1 passup 100.00 points since 2026-02-28"
    )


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
