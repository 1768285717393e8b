// Lists of tests, each with its nights.

import { addressWith } from "../common/address.js";
import { h } from "../common/dom.js";
import { paged, tag, testName } from "../common/parts.js";
import { groupRows } from "../common/table.js";
import { columns, nightsOf, recordAt, seriesOf, TRENDS, toneOf } from "./data.js";
import { strip, stripLegend } from "./drawing.js";

const TESTS_ON_A_PAGE = 50;

export const trendTag = (trend) => tag(trend, toneOf(trend));

/** The view of all chosen tests, with the most urgent first. */
export function drawTests(rows) {
  const byTrend = groupRows(rows, columns.record, (record) => record.trend);
  const ordered = [].concat(...TRENDS.map((trend) => byTrend.get(trend) ?? []));
  return rows.length > 0 && [stripLegend(), paged(ordered, "", TESTS_ON_A_PAGE, testList)];
}

export function testList(rows) {
  const item = (record) => {
    const link = h(
      "a.row",
      { href: addressWith({ test: record.name }) },
      h(
        "span.what",
        testName(record.name),
        h(
          "span.why",
          trendTag(record.trend),
          ` ${seriesOf(record).where} \u00b7 ${record.summary}`,
        ),
      ),
      strip(nightsOf([[record, 1]])),
    );
    return h("li", link);
  };
  return h("ul.rows", rows.map(recordAt).map(item));
}
