"""One browser for all tests. Each test gets a tab that may load nothing but its own file."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.chromium import chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def context():
    with chromium() as browser:
        yield browser.new_context(permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def tab(context):
    """A tab that fails its test at any script error, dialog, broken policy or outside request."""
    page, complaints = context.new_page(), []
    for event in ("dialog", "pageerror", "console"):
        page.on(event, complaints.append)
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or complaints.append(r.url))
    yield page
    for each in context.pages:
        each.close()
    assert complaints == []


@pytest.fixture
def visit(tab):
    def visit(path, address=""):
        tab.goto("about:blank")
        tab.goto(f"{Path(path).absolute().as_uri()}#{address}".removesuffix("#"))
        tab.wait_for_selector("main:not([aria-busy])")
        return tab

    return visit


@pytest.fixture(scope="session")
def morning(tmp_path_factory):
    """The folder of `nights.py`, with its two pages."""
    from tests.browser import nights

    folder = tmp_path_factory.mktemp("morning")
    nights.make(folder)
    return folder
