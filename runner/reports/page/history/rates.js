// The pass rate of each suite and family. Every axis starts at zero.

import { addressWith } from "../common/address.js";
import { h } from "../common/dom.js";
import { count, number, percent } from "../common/format.js";
import { dataTable, section } from "../common/parts.js";
import { tally } from "../common/table.js";
import { columns, counted, nightsOf, passes, past } from "./data.js";
import { describeCounts, drawing, nightAxis, stackedBars } from "./drawing.js";

/** Each suite and family that has some of these rows, with its counts for each night. */
function ratesOf(rows) {
  const records = tally(rows, columns.record);
  const rates = past.series.map((series, position) => {
    const nights = nightsOf(records.filter(([record]) => record.series === position));
    const ran = nights.map((_, column) => column).filter((column) => counted(nights[column]));
    return { series, nights, ran };
  });
  return rates.filter(({ ran }) => ran.length);
}

const rateOf = (night) => percent(passes(night), counted(night), 2);
const fraction = (night) => `${number(passes(night))} of ${number(counted(night))}`;

/** The latest rate, and how it compares with that of the recent past. */
function standing({ series, nights, ran }) {
  const last = ran.at(-1);
  const isAlike = (column) => series.nights[column].partial === series.nights[last].partial;
  const earlier = ran.filter(isAlike).slice(-past.recent)[0];
  const [now, then] = [nights[last], nights[earlier]];
  const points = 100 * (passes(now) / counted(now) - passes(then) / counted(then));
  const change = `${points > 0 ? "up" : "down"} ${Math.abs(points).toFixed(2)} points`;
  const day = (column) => past.nights[column].slice(0, 10);
  const remarks = [
    earlier !== last && `${Math.abs(points) < 0.005 ? "level" : change} since ${day(earlier)}`,
    series.nights[last].partial && "a partial run",
    last < nights.length - 1 && `last ran ${day(last)}`,
  ];
  return { now, remark: remarks.filter(Boolean).join(", ") };
}

export function rateCards(rows) {
  const card = (rate) => {
    const { now, remark } = standing(rate);
    const { suite, family, release, where } = rate.series;
    return h(
      "a.card",
      { href: addressWith({ view: "rates", suite, family, release }) },
      h("span.faint", where),
      h("span", h("b", rateOf(now)), ` ${fraction(now)} pass`),
      h("span.faint", remark),
    );
  };
  return h("div.cards", ratesOf(rows).map(card));
}

export function drawRates(rows) {
  const note =
    "A test that failed and then stopped running still counts against the rate, as lost. " +
    "So skipping or losing tests never looks like a recovery.";
  return [h("p.empty", note), ratesOf(rows).map(seriesSection)];
}

function seriesSection(rate) {
  const { series, nights, ran } = rate;
  const { now, remark } = standing(rate);
  const points = ran.map((c) => `${c + 0.5},${-passes(nights[c]) / counted(nights[c])}`);
  const line = [h("path.line", { d: `M${points.join("L")}` }), dots(points)];
  const describe = (c) => `${rateOf(nights[c])}, ${describeCounts(nights[c])}`;
  const failures = nights.map(({ failed, lost }) => ({ failed, lost }));
  const totals = nights.map((night) => ({ ran: counted(night) - night.lost, lost: night.lost }));
  const headers = ["Night", "Build", "Pass rate", "Passed", "Failed", "Lost", ""];
  const tableRow = (c) => [
    ...[past.nights[c], series.nights[c].build, rateOf(nights[c]), fraction(nights[c])],
    ...[number(nights[c].failed), number(nights[c].lost), series.nights[c].partial && "partial"],
  ];
  return section(
    series.where,
    remark,
    h(
      "div.charts",
      chart("Pass rate", `${rateOf(now)}, ${fraction(now)}`, "100%", line, describe),
      barChart("Not passing", `${number(now.failed)} failed, ${number(now.lost)} lost`, failures),
      barChart("Denominator", count(counted(now), "test"), totals),
    ),
    h(
      "details",
      h("summary", "Night by night"),
      dataTable(series.where, headers, ran.map(tableRow).reverse()),
    ),
  );

  function barChart(title, latest, parts) {
    const sum = (part) => Object.values(part).reduce((a, b) => a + b);
    const top = roundedUp(Math.max(...parts.map(sum)));
    const scaled = (part) => Object.fromEntries(Object.entries(part).map(([k, n]) => [k, n / top]));
    return chart(title, latest, number(top), stackedBars(parts.map(scaled)), describe);
  }
}

const dots = (points) => h("path.dots", { d: points.map((point) => `M${point}h0`).join("") });

/** The top of an axis: a round number that is at least `value`. */
function roundedUp(value) {
  const step = Math.max(10 ** Math.floor(Math.log10(value || 1)) / 2, 1);
  return Math.max(Math.ceil(value / step), 1) * Math.ceil(step);
}

function chart(title, latest, top, paths, describeNight) {
  return h(
    "figure",
    h("figcaption", h("b", title), ` ${latest}`),
    h("span.scale", h("span", top), h("span", "0")),
    drawing("plot", `${title}, from 0 to ${top}; now ${latest}`, paths, describeNight),
    nightAxis(),
  );
}
