// The files whose number of tests, or whose time, has changed.

import { addressWith } from "../common/address.js";
import { h } from "../common/dom.js";
import { number } from "../common/format.js";
import { dataTable, empty, paged, section } from "../common/parts.js";
import { valueAt } from "../common/table.js";
import { columns, past, seriesOf } from "./data.js";

const FILES_ON_A_PAGE = 25;

export function drawFiles(rows) {
  const chosen = new Map(past.series.map(({ where }) => [where, new Set()]));
  for (const row of rows) {
    const [file] = valueAt(columns.test, row).split("::", 1);
    chosen.get(seriesOf(valueAt(columns.record, row)).where).add(file);
  }
  const linked = ([file, ...rest]) => [
    h("a", { href: addressWith({ view: "tests", q: file }) }, h("code", file)),
    ...rest,
  ];
  return past.files.map(({ title, headers, rows: files }, position) => {
    const shown = files.filter(([file, where]) => chosen.get(where)?.has(file));
    const draw = (some) => dataTable(title, headers, some.map(linked));
    const table = shown.length
      ? paged(shown, `files${position}`, FILES_ON_A_PAGE, draw)
      : empty("None.");
    return section(title, number(shown.length), table);
  });
}
