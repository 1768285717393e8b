// The search box, the menus of the filters, and the row of counts that filter too.

import { address, go, toggled } from "./address.js";
import { fill, h } from "./dom.js";
import { number } from "./format.js";
import { labelsOf } from "./search.js";
import { groupRows, tally } from "./table.js";

const TYPING_PAUSE_MS = 60;

/**
 * Draw the controls into the form, and return the function that brings them up to date.
 * That function takes the rows that match everything but `page.chips`, for the chips to count.
 */
export function drawControls(form, page) {
  const search = searchBox(page.placeholder);
  const menus = page.filters.map(menu).filter(Boolean);
  const names = ["q", page.chips.name, ...page.filters.map((filter) => filter.name)];
  const cleared = Object.fromEntries(names.map((name) => [name, null]));
  const onclick = () => {
    go(cleared);
    search.focus();
  };
  const clear = h("button.quiet", { type: "button", onclick }, "Clear filters");
  const chips = chipButtons(page.chips);
  form.addEventListener("submit", (event) => event.preventDefault());
  fill(
    form,
    h("div.controls", search, menus),
    h("div.chips", { role: "group", "aria-label": page.chips.label }, [...chips.values()], clear),
  );

  return (rows) => {
    const parameters = address();
    if (!search.isTyping) search.value = parameters.get("q") ?? "";
    for (const select of menus) showChoice(select, parameters.get(select.name) ?? "");
    clear.hidden = !names.some((name) => parameters.has(name));
    showCounts(chips, page, rows, parameters.getAll(page.chips.name));
  };
}

function searchBox(placeholder) {
  let timer;
  let isContinuing = false; // One search is one step for Back, however many keys it took.
  const apply = () => {
    box.isTyping = false;
    go({ q: box.value }, { replace: isContinuing });
    isContinuing = true;
  };
  const box = h("input", {
    type: "search",
    "aria-label": "Search",
    "aria-keyshortcuts": "/",
    placeholder,
    autocomplete: "off",
    spellcheck: "false",
    oninput() {
      box.isTyping = true;
      clearTimeout(timer);
      timer = setTimeout(apply, TYPING_PAUSE_MS);
    },
    onblur() {
      isContinuing = false;
    },
  });
  addEventListener("popstate", () => {
    isContinuing = false;
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.closest("input, select, dialog")) return;
    event.preventDefault();
    box.select();
    box.focus();
  });
  return box;
}

/** A filter's labels: in the filter's own order where it has one, else alphabetically. */
function choicesOf(filter) {
  const labels = new Set(filter.column.values.flatMap((value) => labelsOf(filter, value)));
  const known = (filter.order ?? []).filter((label) => labels.delete(label));
  return [...known, ...[...labels].sort(new Intl.Collator("en", { numeric: true }).compare)];
}

/** A filter's menu, or nothing if there is nothing to choose between. */
function menu(filter) {
  const choices = choicesOf(filter);
  if (choices.length < 2) return null;
  const onchange = (event) => go({ [filter.name]: event.target.value });
  return h(
    "select",
    { name: filter.name, "aria-label": filter.label, onchange },
    h("option", { value: "" }, filter.label),
    choices.map((choice) => h("option", { value: choice }, choice)),
  );
}

/** A link from another night may name a value that this page lacks. The menu shows it anyway. */
function showChoice(select, value) {
  select.value = value;
  if (select.value !== value) select.append(h("option", { value, selected: "" }, value));
  select.classList.toggle("chosen", value !== "");
  select.options[0].text = value ? "All" : select.getAttribute("aria-label");
}

function chipButtons(filter) {
  const chip = (label) => {
    const onclick = () => go({ [filter.name]: toggled(filter.name, label) });
    return h(`button.chip.${filter.tone(label)}`, { type: "button", onclick });
  };
  return new Map(choicesOf(filter).map((label) => [label, chip(label)]));
}

function countsByLabel({ chips: filter, countRows }, rows) {
  const counts = new Map();
  if (countRows) {
    for (const [label, group] of groupRows(rows, filter.column, filter.of)) {
      counts.set(label, countRows(group));
    }
    return counts;
  }
  for (const [value, total] of tally(rows, filter.column)) {
    for (const label of labelsOf(filter, value))
      counts.set(label, total + (counts.get(label) ?? 0));
  }
  return counts;
}

function showCounts(chips, page, rows, chosen) {
  const counts = countsByLabel(page, rows);
  for (const [label, chip] of chips) {
    chip.setAttribute("aria-pressed", chosen.includes(label));
    fill(chip, h("b", number(counts.get(label) ?? 0)), " ", page.chips.title(label));
  }
}
