// The small parts that the views of both pages are made of.

import { address, go, toggled } from "./address.js";
import { h } from "./dom.js";
import { number } from "./format.js";

/**
 * One page of a list, and the pager that reaches all others. `key` names the list in the address.
 * `draw` takes the items of that page, and returns their element.
 */
export function paged(items, key, size, draw) {
  const name = key ? `page-${key}` : "page";
  const last = Math.max(1, Math.ceil(items.length / size));
  const page = Math.min(Math.max(Number.parseInt(address().get(name), 10) || 1, 1), last);
  const shown = Array.from(items.slice((page - 1) * size, page * size));
  const list = draw(shown);
  if (last === 1) return list;

  list.id = `${name}-list`;
  const turn = (to) => {
    go({ [name]: to > 1 ? String(to) : null });
    const drawn = document.getElementById(list.id);
    if (drawn.getBoundingClientRect().top < 0) drawn.scrollIntoView();
  };
  const step = (label, to) => {
    const isOff = to < 1 || to > last;
    const onclick = () => isOff || turn(to);
    return h("button", { id: `${name}-${label}`, "aria-disabled": isOff, onclick }, label);
  };
  const first = (page - 1) * size + 1;
  const onchange = (event) => turn(Number(event.target.value));
  const field = { id: `${name}-number`, type: "number", min: 1, max: last, value: page, onchange };
  return [
    list,
    h(
      "div.pager",
      h(
        "span",
        `${number(first)} to ${number(first + shown.length - 1)} of ${number(items.length)}`,
      ),
      step("Previous", page - 1),
      h("label", "Page ", h("input", field), ` of ${number(last)}`),
      step("Next", page + 1),
    ),
  ];
}

/** A row that opens. The address remembers the rows that the reader has opened or closed. */
export function expander(key, opensItself, summary, drawBody) {
  const isOpen = address().getAll("open").includes(key) !== opensItself;
  const onclick = () => go({ open: toggled("open", key) }, { replace: true });
  return h(
    "li.expander",
    h("button.summary", { id: `open-${key}`, "aria-expanded": isOpen, onclick }, summary),
    isOpen && h("div.body", drawBody()),
  );
}

export function section(title, remark, ...children) {
  return h("section.block", h("h2", title, " ", remark && h("small", remark)), children);
}

export const tag = (text, tone = "") => text && h(`span.tag.${tone}`, text);

export const empty = (...children) => h("p.empty", children);

/** A test's id, in which the name stands out from the file and the class. */
export function testName(id, variant) {
  const cut = id.split("[")[0].lastIndexOf("::") + 1;
  const [place, name] = cut ? [id.slice(0, cut + 1), id.slice(cut + 1)] : ["", id];
  return h("code.name", h("span.faint", place), h("wbr"), name, variant && ` [${variant}]`);
}

/** A list of names with their values, without the names that have no value. */
export function factList(pairs) {
  const known = pairs.filter(([, value]) => value);
  return h(
    "dl",
    known.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

/** A table that scrolls sideways on a narrow screen. A cell is a text or an element. */
export function dataTable(label, headers, rows) {
  const line = (cells, kind) =>
    h(
      "tr",
      cells.map((cell) => h(kind, cell)),
    );
  const body = rows.map((cells) => line(cells, "td"));
  return h(
    "div.scrolls",
    { tabindex: 0, role: "region", "aria-label": label },
    h("table", h("thead", line(headers, "th")), h("tbody", body)),
  );
}
