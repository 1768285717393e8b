// The report's data, as `reports/html/` writes it.

import { addressWith } from "../common/address.js";
import { unpack, unpackPage, valueAt } from "../common/table.js";

export const report = await unpackPage();
export const { columns } = report;

/** In the order of the page: what needs attention comes first. */
export const STATUSES = {
  regression: { title: "regression", heading: "Regressions", tone: "bad" },
  xpass: { title: "XPASS", heading: "XPASS", tone: "bad" },
  missing: { title: "missing", heading: "Missing, with no result", tone: "warning" },
  lost: { title: "lost", heading: "Lost tests", tone: "warning" },
  recovered: { title: "recovered", heading: "Recovered in a new process", tone: "warning" },
  flaky: { title: "flaky", heading: "Listed as flaky", tone: "known" },
  xfail: { title: "xfail", heading: "Expected failures", tone: "known" },
  deselected: { title: "deselected", heading: "Deselected by the table", tone: "neutral" },
  skipped: { title: "skipped", heading: "Skipped by PyTorch", tone: "neutral" },
  empty: { title: "empty", heading: "Files that started no test", tone: "neutral" },
  excluded: { title: "excluded", heading: "Left out by run_test.py or pytest", tone: "neutral" },
  passed: { title: "passed", heading: "Passed", tone: "good" },
};
for (const status of report.failing) STATUSES[status].tone = "bad";

export const needsAttention = (status) => ["bad", "warning"].includes(STATUSES[status].tone);
export const runOf = (source) => report.runs[source.run];

/** Everything that the columns say about one row. */
export function resultAt(row) {
  const source = valueAt(columns.source, row);
  const [op, dtypes] = valueAt(columns.operator, row);
  const id = valueAt(columns.test, row);
  return { ...source, ...valueAt(columns.state, row), row, id, op, dtypes, ranIn: runOf(source) };
}

/**
 * A result's address is made of its names, so it also opens the same test in a later report.
 * Those may fit several results here, as when each shard has one for a file. A tag tells which.
 */
export function linkTo(result) {
  const { id, variant, ranIn } = result;
  return addressWith({ test: id, variant, in: ranIn.place, run: tieBreakerOf(result) });
}

export function tieBreakerOf({ run, status }) {
  return `${report.runs.length > 1 ? run + 1 : ""}${status === "lost" ? "lost" : ""}`;
}

const blocks = new Map();

/** A result's attempts, its repro command and its background. */
export async function detailOf(result) {
  if (result.status === "lost") return { attempts: [], messages: [], background: [], command: "" };
  const block = Math.floor(result.row / report.blockSize);
  if (!blocks.has(block)) blocks.set(block, unpack(`block-${block}`));
  let detail = (await blocks.get(block))[result.row % report.blockSize];
  if (typeof detail === "number") {
    const attempts = [{ outcome: result.status, seconds: detail, message: 0 }];
    detail = { attempts, messages: [result.headline], evidence: 0, word: result.id };
  }
  const pattern = report.commands[result.run][result.variant];
  return { command: pattern.replace(report.anyTest, () => detail.word), background: [], ...detail };
}
