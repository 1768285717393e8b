// The first view: one row for each cause, and one column for each night.

import { addressWith } from "../common/address.js";
import { h } from "../common/dom.js";
import { count, number, shortKey, some } from "../common/format.js";
import { empty, expander, paged, section, testName } from "../common/parts.js";
import { distinct, groupRows } from "../common/table.js";
import { columns, nightsOfRows, recordAt, seriesOf, TRENDS } from "./data.js";
import { strip, stripLegend } from "./drawing.js";
import { rateCards } from "./rates.js";
import { drawTests, testList } from "./tests.js";

const CAUSES_ON_A_PAGE = 10;
const TESTS_OF_A_CAUSE_ON_A_PAGE = 20;

export function drawCauses(rows) {
  if (!rows.length) return empty("The history has no run yet.");
  const byTrend = groupRows(rows, columns.record, (record) => record.trend);
  const trends = Object.keys(TRENDS).filter((trend) => TRENDS[trend].heading && byTrend.has(trend));
  if (!trends.length) {
    return [rateCards(rows), empty("None of these tests has failed lately."), drawTests(rows)];
  }
  const passing = byTrend.get("passing")?.length;
  const toPassing = { href: addressWith({ view: "tests", state: "passing" }) };
  return [
    rateCards(rows),
    stripLegend(),
    trends.map((trend) => trendSection(trend, byTrend.get(trend))),
    passing && section("Passing", "", h("p", h("a", toPassing, `List ${count(passing, "test")}`))),
  ];
}

function trendSection(trend, rows) {
  const causes = [...groupRows(rows, columns.record, (record) => record.cause)].map(
    ([text, own]) => ({
      text,
      key: shortKey(`${trend} ${text}`),
      rows: own,
      days: distinct(own, columns.record, (record) => record.since.slice(0, 10)),
    }),
  );
  const isNews = trend === "broke" || trend === "fixed";
  const newest = (a, b) => (isNews ? b.days.at(-1).localeCompare(a.days.at(-1)) : 0);
  causes.sort((a, b) => newest(a, b) || b.rows.length - a.rows.length);
  const row = (cause) =>
    expander(cause.key, false, causeSummary(cause, trend), () =>
      paged(cause.rows, cause.key, TESTS_OF_A_CAUSE_ON_A_PAGE, testList),
    );
  return section(
    TRENDS[trend].heading,
    `${count(rows.length, "test")}, ${count(causes.length, "cause")}: ${TRENDS[trend].meaning}`,
    paged(causes, shortKey(trend), CAUSES_ON_A_PAGE, (shown) => h("ul.causes", shown.map(row))),
  );
}

function causeSummary({ text, rows, days }, trend) {
  const places = distinct(rows, columns.record, (record) => seriesOf(record).where);
  const others = rows.length > 1 && ` and ${number(rows.length - 1)} more`;
  return [
    h(`b.amount.${TRENDS[trend].tone}`, number(rows.length)),
    h(
      "span.what",
      h("span.cause", text),
      h("span.why.example", testName(recordAt(rows[0]).name), others),
      h("span.why", `since ${days[0]} \u00b7 ${some(places)}`),
    ),
    strip(nightsOfRows(rows)),
  ];
}
