// The history's data, as `html/history.py` writes it.

import { tally, unpackPage, valueAt } from "../common/table.js";

export const past = await unpackPage();
export const { columns } = past;

/** The most urgent comes first. */
export const TRENDS = Object.keys(past.trends);

const TONES = {
  broke: "bad",
  "newly failing": "bad",
  flaky: "warning",
  lost: "warning",
  "always failing": "known",
  "expected to fail": "known",
  fixed: "good",
  passing: "good",
};

export const toneOf = (trend) => TONES[trend] ?? "neutral";

export const seriesOf = (record) => past.series[record.series];

export const causeOf = (record) => past.causes[record.cause] ?? "";

export const recordAt = (row) => ({
  ...valueAt(columns.record, row),
  name: valueAt(columns.test, row),
});

/** A test has a row for each suite and family, and its rows are neighbours. */
export function countTests(rows) {
  const { codes } = columns.test;
  let tests = 0;
  for (let i = 0; i < rows.length; i++) {
    if (i === 0 || codes[rows[i]] !== codes[rows[i - 1]]) tests++;
  }
  return tests;
}

/** The rows in the order in which the terminal has them, which is that of their records. */
export function mostUrgentFirst(rows) {
  const { codes } = columns.record;
  return Array.from(rows).sort((a, b) => codes[a] - codes[b]);
}

const KIND_OF_MARK = {};
for (const [kind, marks] of Object.entries(past.kinds)) {
  for (const mark of marks) KIND_OF_MARK[mark] = kind;
}

/** For each night of a strip, how many results `passed`, `failed`, did both, or were `lost`. */
export function nightsOf(weightedRecords) {
  const nights = past.nights.map(() => ({ passed: 0, failed: 0, mixed: 0, lost: 0 }));
  for (const [{ marks }, results] of weightedRecords) {
    for (let night = 0; night < marks.length; night++) {
      const kind = KIND_OF_MARK[marks[night]];
      if (kind) nights[night][kind] += results;
    }
  }
  return nights;
}

export const nightsOfRows = (rows) => nightsOf(tally(rows, columns.record));
