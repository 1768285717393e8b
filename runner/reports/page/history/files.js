// The files whose number of tests, or whose time, has changed.

import { addressWith } from "../common/address.js";
import { h } from "../common/dom.js";
import { count } from "../common/format.js";
import { empty, paged, section } from "../common/parts.js";
import { valueAt } from "../common/table.js";
import { columns, past, seriesOf } from "./data.js";
import { fittingTable } from "./tables.js";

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
    const draw = (some) => fittingTable(title, headers, some.map(linked));
    const table = shown.length
      ? paged(shown, `files${position}`, FILES_ON_A_PAGE, draw)
      : empty("None.");
    return section(title, count(new Set(shown.map(([file]) => file)).size, "file"), table);
  });
}
