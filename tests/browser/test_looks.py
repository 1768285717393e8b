"""Every view is legible in light and dark, and fits a phone."""

import pytest

LONG = "test=test_nn.py::TestNN::test_long"
VIEWS = {
    "pages/report.html": [
        *(f"view={view}" for view in ("causes", "results", "operators", "time")),
        "status=regression&status=xfail&status=passed&family=gfx950",
        f"{LONG}&in=default+gfx950",
    ],
    "history.html": [*(f"view={view}" for view in ("causes", "rates", "tests", "files")), LONG],
}
# Each visible text whose contrast, as WCAG 2 computes it, is under 4.5 to 1.
FAINT_TEXTS = """() => {
    const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const linear = (c) => (c /= 255) <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4;
    const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b);
    const behind = (element) => {
        const colour = channels(getComputedStyle(element).backgroundColor);
        return colour[3] === 0 ? behind(element.parentElement) : colour;
    };
    const hasText = (element) => [...element.childNodes].some((node) => node.data?.trim());
    const texts = [...document.querySelectorAll("body *")].filter(
        (element) => hasText(element) && element.checkVisibility());
    if (texts.length < 10) return ["the page is empty"];
    return texts.flatMap((element) => {
        const lights = [channels(getComputedStyle(element).color), behind(element)].map(light);
        const contrast = (Math.max(...lights) + 0.05) / (Math.min(...lights) + 0.05);
        return contrast < 4.5 ? [`${element.textContent}: ${contrast}`] : [];
    });
}"""
TOO_WIDE = """() => [...document.querySelectorAll("html, dialog, .causes, .rows")].filter(
    (element) => element.scrollWidth > element.clientWidth).map((element) => element.tagName)"""


@pytest.mark.parametrize(("name", "address"), [(n, a) for n in VIEWS for a in VIEWS[n]])
def test_contrast_and_width(visit, morning, name, address):
    page = visit(morning / name, address)
    if "test=" in address:
        page.get_by_role("dialog").wait_for()
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate(TOO_WIDE) == []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(FAINT_TEXTS) == [], scheme
