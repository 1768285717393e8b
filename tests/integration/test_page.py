"""The HTML report in headless Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import GFX942, store_run


@pytest.fixture
def page(cli, program, tmp_path):
    results = {f"nn/test_{n % 500}.py::TestA::test_{n}": "passed" for n in range(1_000_000)}
    results["test_a.py::test_<img src=x onerror=alert(1)>"] = (
        "failed:</pre><script>alert(2)</script>"
    )
    results["test_a.py::test_crashes"] = "crash:crash (SIGSEGV)"
    store_run("run", results, GFX942)
    assert cli("report", "run", "--html", "report.html").status == 1
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        browser = playwright.chromium.launch(
            executable_path=program("chromium", "chromium"), args=quiet
        )
        page = browser.new_page()
        page.events = []
        for name in ("request", "dialog", "pageerror", "console"):
            page.on(name, lambda event, name=name: page.events.append(name))
        page.goto((tmp_path / "report.html").as_uri())
        yield page
        browser.close()


def test_a_million_results_make_a_small_page_that_can_be_searched(page):
    expect(page.locator("h1")).to_have_text("FAIL: 2 regressions")
    expect(page.locator(".group").first).to_contain_text("</pre><script>alert(2)</script>")
    expect(page.locator(".test:not(.markdown) .command").last).to_have_text(
        "torchgate repro run test_a.py::test_crashes"
    )
    expect(page.locator(".markdown pre").last).to_contain_text("### `crash (SIGSEGV)`")
    assert page.locator("*").count() < 500

    page.fill("#query", "TEST_999999")
    expect(page.locator("#matches tbody tr")).to_have_count(1, timeout=30_000)
    expect(page.locator(".findings")).to_be_hidden()
    page.fill("#query", "")
    page.check("input[value=regression]")
    expect(page.locator("#matches h2")).to_have_text("Matching results: 2", timeout=30_000)
    expect(page.locator("#matches")).to_contain_text("<img src=x")
    assert page.events == ["request"]  # the page itself
