// One opened test: its past on each suite and family.

import { h } from "../common/dom.js";
import { count } from "../common/format.js";
import { dataTable, factList, testName } from "../common/parts.js";
import { allRows, rowsWhere } from "../common/table.js";
import { columns, nightsOf, past, recordAt, seriesOf } from "./data.js";
import { nightAxis, strip } from "./drawing.js";
import { trendTag } from "./tests.js";

export function describeTest(parameters) {
  const name = parameters.get("test");
  const rows = rowsWhere(allRows(columns.test), [columns.test], (other) => other === name);
  if (!rows.length) return null;
  return { title: testName(name), body: Array.from(rows, recordAt).map(recordView) };
}

function recordView(record) {
  const headers = ["From", "Nights", "First build", "Outcome"];
  return h(
    "section.record",
    h("h3", seriesOf(record).where, " ", trendTag(record.trend)),
    strip(nightsOf([[record, 1]])),
    nightAxis(),
    factList([
      ["State", record.summary],
      ["Since", `${record.since}  ${record.since_build}`],
      ["Last passed", record.last_good],
      ["Last error", record.cause],
    ]),
    h("details", h("summary", "Night by night"), dataTable("Nights", headers, spells(record))),
  );
}

/** A row for each stretch of nights with one outcome, the latest first. */
function spells(record) {
  const found = [];
  seriesOf(record).nights.forEach((night, column) => {
    if (!night) return;
    const mark = record.marks[column];
    if (found.at(-1)?.mark === mark) found.at(-1).nights++;
    else found.push({ mark, nights: 1, from: past.nights[column], build: night.build });
  });
  const row = (s) => [s.from, count(s.nights, "night"), s.build, past.meanings[s.mark]];
  return found.reverse().map(row);
}
