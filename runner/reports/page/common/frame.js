// What both pages do: follow the address, choose the rows, and draw the view and the opened test.

import { address, addressWith, DETAIL, go, NO_DETAIL } from "./address.js";
import { drawControls } from "./controls.js";
import { copyButton } from "./copy.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { empty } from "./parts.js";
import { leavePlace } from "./places.js";
import { filterRows, searchRows } from "./search.js";
import { allRows } from "./table.js";

/**
 * Start a page. `page` has:
 * - `searched`, `filters` and `chips`: the columns and filters that `search.js` describes;
 * - `placeholder` and `noun`: the words for the search box and for a row;
 * - `countRows`, if several rows can be one such thing: takes rows, and gives their number;
 * - `scope`: the names of the filters that choose rows whatever their outcome;
 * - `views`: each with its `name`, its `label`, and `draw`. That takes the chosen rows, and a
 *   function that gives all rows of the chosen scope, which are the denominator of any rate;
 * - `detail`: takes the address, and gives the `title` and `body` of the test that it names.
 */
export function start(page) {
  const updateControls = drawControls(document.getElementById("filters"), page);
  const everything = allRows(page.chips.column);
  const search = remembering((query) => searchRows(everything, page.searched, query));
  const matches = h("span.faint", { role: "status" });
  const links = page.views.map((view) => h("a", view.label));
  fill(document.getElementById("views"), links, matches);

  const drawView = remembering(() => {
    const parameters = address();
    const counted = filterRows(search(parameters.get("q") ?? ""), page.filters, parameters);
    const rows = filterRows(counted, [page.chips], parameters);
    const current = page.views.find(({ name }) => name === parameters.get("view")) ?? page.views[0];
    updateControls(counted);
    page.views.forEach((view, position) => {
      links[position].href = addressWith({ view: view.name, ...NO_DETAIL });
      links[position].ariaCurrent = view === current ? "page" : null;
    });
    matches.textContent = count(page.countRows?.(rows) ?? rows.length, page.noun);
    const isFilteredAway = everything.length > 0 && rows.length === 0;
    const scope = page.filters.filter(({ name }) => page.scope.includes(name));
    const rowsInScope = () => filterRows(everything, scope, parameters);
    const nothing = "Nothing matches the search and filters.";
    redraw(isFilteredAway ? empty(nothing) : current.draw(rows, rowsInScope));
  });
  const drawDetail = detailDrawer(document.getElementById("detail"), page.detail);

  const follow = () => {
    const parameters = address();
    for (const name of DETAIL) parameters.delete(name);
    const comeBack = leavePlace();
    drawView(parameters.toString());
    drawDetail();
    comeBack();
  };
  addEventListener("hashchange", follow);
  follow();
}

/** `compute`, but called again only when its argument has changed. */
function remembering(compute) {
  let last;
  return (key) => {
    if (last?.key !== key) last = { key, value: compute(key) };
    return last.value;
  };
}

/** Replace the view, and give the keyboard's focus back to the control that had it. */
function redraw(content) {
  const main = document.getElementById("view");
  const focused = main.contains(document.activeElement) && document.activeElement.id;
  fill(main, content).removeAttribute("aria-busy");
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

function detailDrawer(dialog, describe) {
  const close = () => go(NO_DETAIL);
  dialog.addEventListener("cancel", (event) => {
    event.preventDefault();
    close();
  });
  dialog.addEventListener("mousedown", (event) => event.target === dialog && close());

  return async () => {
    const asked = location.hash;
    if (!address().has("test")) return dialog.close();
    const { title, body } = (await describe(address())) ?? {
      title: address().get("test"),
      body: empty("This page has no such test."),
    };
    if (location.hash !== asked) return;
    const closer = h("button", { onclick: close, autofocus: "" }, "Close");
    const buttons = [copyButton("Copy link", () => location.href), closer];
    const top = h("div.top", h("h2", { id: "detail-title" }, title), h("div.actions", buttons));
    fill(dialog, h("div.sheet", top, body));
    if (dialog.open) closer.focus();
    else dialog.showModal();
  };
}
