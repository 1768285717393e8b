"""What a person does on either page."""

from playwright.sync_api import expect


def search(page, words):
    page.get_by_role("searchbox").fill(words)
    page.wait_for_function(
        "w => new URLSearchParams(location.hash.slice(1)).get('q') === w", arg=words
    )


def choose(page, menu, value):
    page.get_by_role("combobox", name=menu).select_option(value)


def chip(page, label):
    return page.locator(".chip", has_text=label)


def view(page, label):
    page.get_by_role("navigation").get_by_role("link", name=label).click()
    expect(page.locator("nav [aria-current]")).to_have_text(label)


def section(page, heading):
    return page.locator("section.block", has=page.get_by_role("heading", name=heading))


def causes(page, heading):
    return section(page, heading).locator(".summary")


def open_row(page, text):
    page.locator("a.row", has_text=text).first.click()
    expect(page.get_by_role("dialog")).to_be_visible()
    return page.get_by_role("dialog")


def copied(page, button):
    handle = button.element_handle()
    handle.click()
    page.wait_for_function("button => button.textContent === 'Copied'", arg=handle)
    return page.evaluate("navigator.clipboard.readText()")
