// The first view: one row for each cause, and one column for each night.

import { addressWith } from "../common/address.js";
import { h } from "../common/dom.js";
import { count, number, shortKey, some } from "../common/format.js";
import { empty, expander, paged, section, testName } from "../common/parts.js";
import { distinct, groupRows } from "../common/table.js";
import {
  causeOf,
  columns,
  countTests,
  mostUrgentFirst,
  nightsOfRows,
  past,
  recordAt,
  seriesOf,
  TRENDS,
  toneOf,
} from "./data.js";
import { strip, stripLegend } from "./drawing.js";
import { rateCards } from "./rates.js";
import { drawTests, testList } from "./tests.js";

const CAUSES_ON_A_PAGE = 10;
const TESTS_OF_A_CAUSE_ON_A_PAGE = 20;

export function drawCauses(rows) {
  if (!rows.length) return empty("The history has no run yet.");
  const byTrend = groupRows(rows, columns.record, (record) => record.trend);
  const trends = TRENDS.filter((trend) => past.trends[trend].heading && byTrend.has(trend));
  if (!trends.length) return [rateCards(rows), drawTests(rows)];
  const passing = countTests(byTrend.get("passing") ?? []);
  const toPassing = { href: addressWith({ view: "tests", state: "passing" }) };
  return [
    rateCards(rows),
    stripLegend(),
    trends.map((trend) => trendSection(trend, byTrend.get(trend))),
    passing && section("Passing", "", h("p", h("a", toPassing, `List ${count(passing, "test")}`))),
  ];
}

function trendSection(trend, rows) {
  const byCause = groupRows(rows, columns.record, (record) => record.cause);
  const causes = [...byCause.keys()].sort((a, b) => a - b);
  const causeRow = (cause) => {
    const key = shortKey(`${trend} ${past.causes[cause]}`);
    const rowsOfCause = byCause.get(cause);
    return expander(key, false, causeSummary(rowsOfCause), () =>
      paged(mostUrgentFirst(rowsOfCause), key, TESTS_OF_A_CAUSE_ON_A_PAGE, testList),
    );
  };
  const { heading, meaning } = past.trends[trend];
  const list = (shown) => h("ul.causes", shown.map(causeRow));
  return section(
    heading,
    `${count(countTests(rows), "test")}, ${count(causes.length, "cause")}: ${meaning}`,
    paged(causes, shortKey(trend), CAUSES_ON_A_PAGE, list),
  );
}

function causeSummary(rows) {
  const first = recordAt(mostUrgentFirst(rows)[0]);
  const tests = countTests(rows);
  const places = distinct(rows, columns.record, (record) => seriesOf(record).where);
  const others = tests > 1 && ` and ${number(tests - 1)} more`;
  return [
    h(`b.amount.${toneOf(first.trend)}`, number(tests)),
    h(
      "span.what",
      h("span.cause", causeOf(first)),
      h("span.why.example", testName(first.name), others),
      h("span.why", `${some(places)} \u00b7 ${first.summary}`),
    ),
    strip(nightsOfRows(rows)),
  ];
}
