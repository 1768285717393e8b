// A table that fits any screen. On a phone each row becomes a block, and each cell names its column.

import { h } from "../common/dom.js";
import { dataTable } from "../common/parts.js";

export function fittingTable(label, headers, rows) {
  const named = (cell, column) => h("span", { "data-column": headers[column] }, cell);
  return dataTable(
    label,
    headers,
    rows.map((cells) => cells.map(named)),
  );
}
