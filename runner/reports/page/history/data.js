// The history's data, as `html/history.py` writes it.

import { tally, unpackPage, valueAt } from "../common/table.js";

export const past = await unpackPage();
export const { columns } = past;

const recently = `in the last ${past.recent} nights`;

/** In the order of the page: the most urgent comes first. */
export const TRENDS = {
  broke: { tone: "bad", heading: "Broke", meaning: `failing now, and passed ${recently}` },
  flaky: { tone: "warning", heading: "Flaky", meaning: "failed, passed and failed again" },
  lost: { tone: "warning", heading: "Lost while failing", meaning: "failed, and no longer run" },
  "always failing": { tone: "known", heading: "Fails every night", meaning: `no pass ${recently}` },
  fixed: { tone: "good", heading: "Fixed", meaning: `passing now, and failed ${recently}` },
  passing: { tone: "good" },
  "not run": { tone: "neutral" },
};

export const seriesOf = (record) => past.series[record.series];

export const recordAt = (row) => ({
  ...valueAt(columns.record, row),
  name: valueAt(columns.test, row),
});

const KIND_OF_MARK = {};
for (const [kind, marks] of Object.entries(past.kinds)) {
  for (const mark of marks) KIND_OF_MARK[mark] = kind;
}

/** For each night, how many tests `passed`, `failed`, did both (`mixed`), or were `lost`. */
export function nightsOf(weightedRecords) {
  const nights = past.nights.map(() => ({ passed: 0, failed: 0, mixed: 0, lost: 0 }));
  for (const [{ marks }, tests] of weightedRecords) {
    for (let night = 0; night < marks.length; night++) {
      const kind = KIND_OF_MARK[marks[night]];
      if (kind) nights[night][kind] += tests;
    }
  }
  return nights;
}

export const nightsOfRows = (rows) => nightsOf(tally(rows, columns.record));

/**
 * The denominator of the pass rate. A test that failed and then stopped running stays in it, so
 * that skipping or losing a failing test never raises the rate.
 */
export const counted = (night) => night.passed + night.mixed + night.failed + night.lost;

export const passes = (night) => night.passed + night.mixed;
