// The pass rate of each suite and family. A filter chooses which to show, and changes no number.

import { addressWith } from "../common/address.js";
import { h } from "../common/dom.js";
import { number } from "../common/format.js";
import { section } from "../common/parts.js";
import { tally } from "../common/table.js";
import { columns, past } from "./data.js";
import { drawing, nightAxis, stackedBars } from "./drawing.js";
import { fittingTable } from "./tables.js";

const NO_RUN = { passed: 0, failed: 0, lost: 0 };

function seriesWith(rows) {
  const present = new Set(tally(rows, columns.record).map(([record]) => record.series));
  return past.series.filter((_, position) => present.has(position));
}

export function rateCards(rows) {
  const card = ({ suite, family, release, where, standing }) =>
    h(
      "a.card",
      { href: addressWith({ view: "rates", suite, family, release }) },
      h("span.faint", where),
      h("span", h("b", standing.rate), ` ${standing.fraction} pass`),
      standing.remarks.map((remark) => h("span.faint", remark)),
    );
  const current = seriesWith(rows).filter((series) => series.is_current);
  return h("div.cards", current.map(card));
}

export function drawRates(rows) {
  const note =
    "A rate is of all tests of its suite and family, whatever the search. A test that failed " +
    "and then stopped running counts against it, as lost. Failures that PyTorch expects do not.";
  return [h("p.empty", note), seriesWith(rows).map(seriesSection)];
}

function seriesSection({ where, standing, totals }) {
  const describe = (column) => describeTotals(totals[column]);
  const rates = totals.map((night) => night?.rate ?? null);
  const nights = totals.map((night) => night ?? NO_RUN);
  const notPassing = nights.map(({ failed, lost }) => ({ failed, lost }));
  const counted = nights.map(({ passed, failed, lost }) => ({ passed, failed, lost }));
  const table = totals.filter(Boolean).map((night) => night.cells);
  return section(
    where,
    `${standing.rate}, ${standing.fraction} pass ${standing.remarks.join(", ")}`,
    h(
      "div.charts",
      chart("Pass rate", "100%", line(rates), describe),
      barChart("Tests that did not pass", notPassing, describe),
      barChart("Tests that were counted", counted, describe),
    ),
    h(
      "details",
      h("summary", "Night by night"),
      fittingTable(where, past.night_headers, table.reverse()),
    ),
  );
}

function describeTotals(night) {
  if (!night) return "no run";
  return night.cells
    .map((cell, i) => `${past.night_headers[i]} ${cell}`)
    .slice(1)
    .join(", ");
}

/** A line through the nights that have a rate, in percent. */
function line(rates) {
  const points = rates.flatMap((rate, column) =>
    rate === null ? [] : [`${column + 0.5},${-rate / 100}`],
  );
  if (!points.length) return [];
  return [
    h("path.line", { d: `M${points.join("L")}` }),
    h("path.dots", { d: points.map((point) => `M${point}h0`).join("") }),
  ];
}

/** `nights` has, for each night, the number of tests of each kind. */
function barChart(title, nights, describeNight) {
  const sum = (night) => Object.values(night).reduce((total, tests) => total + tests, 0);
  const top = roundedUp(Math.max(...nights.map(sum)));
  const scaled = (night) =>
    Object.fromEntries(Object.entries(night).map(([kind, tests]) => [kind, tests / top]));
  return chart(title, number(top), stackedBars(nights.map(scaled)), describeNight);
}

/** The top of an axis: a round number that is at least `value`. */
function roundedUp(value) {
  const step = Math.max(10 ** Math.floor(Math.log10(value || 1)) / 2, 1);
  return Math.max(Math.ceil(value / step), 1) * Math.ceil(step);
}

/** Every axis starts at zero. */
function chart(title, top, paths, describeNight) {
  return h(
    "figure",
    h("figcaption", h("b", title)),
    h("span.scale", h("span", top), h("span", "0")),
    drawing("plot", `${title}, from 0 to ${top}`, paths, describeNight),
    nightAxis(),
  );
}
