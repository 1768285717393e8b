// One opened test: its past on each suite and family.

import { h } from "../common/dom.js";
import { count } from "../common/format.js";
import { factList, testName } from "../common/parts.js";
import { allRows, rowsWhere } from "../common/table.js";
import { columns, nightsOf, past, recordAt, seriesOf } from "./data.js";
import { nightAxis, strip } from "./drawing.js";
import { fittingTable } from "./tables.js";
import { trendTag } from "./tests.js";

export function describeTest(parameters) {
  const name = parameters.get("test");
  const rows = rowsWhere(allRows(columns.test), [columns.test], (other) => other === name);
  if (!rows.length) return null;
  return { title: testName(name), body: Array.from(rows, recordAt).map(recordView) };
}

function recordView(record) {
  const headers = ["from", "for", "first build", "outcome"];
  return h(
    "section.record",
    h("h3", seriesOf(record).where, " ", trendTag(record.trend)),
    strip(nightsOf([[record, 1]])),
    nightAxis(),
    factList([
      ["State", record.summary],
      ["Since", record.since],
      ["Last passed", record.last_passed],
      ["Last error", record.error],
    ]),
    h("details", h("summary", "Night by night"), fittingTable("Nights", headers, spells(record))),
  );
}

/** A row for each stretch of nights with one outcome, the latest first. */
function spells(record) {
  const stretches = [];
  Array.from(record.marks).forEach((mark, column) => {
    const outcome = past.meanings[mark];
    if (!outcome) return;
    if (stretches.at(-1)?.outcome === outcome) stretches.at(-1).nights++;
    else stretches.push({ outcome, nights: 1, column });
  });
  const cells = ({ outcome, nights, column }) => [
    past.nights[column],
    count(nights, "night"),
    seriesOf(record).builds[column],
    outcome,
  ];
  return stretches.reverse().map(cells);
}
