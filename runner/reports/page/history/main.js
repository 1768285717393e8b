// The history: its search, its filters and its views.

import { go } from "../common/address.js";
import { start } from "../common/frame.js";
import { drawCauses } from "./causes.js";
import { causeOf, columns, countTests, past, seriesOf, TRENDS, toneOf } from "./data.js";
import { describeTest } from "./detail.js";
import { drawFiles } from "./files.js";
import { drawRates } from "./rates.js";
import { drawTests } from "./tests.js";

const { test, record } = columns;

if (past.search && !location.hash) go({ view: "tests", q: past.search }, { replace: true });

start({
  noun: "test",
  countRows: countTests,
  placeholder: "Search tests and errors",
  searched: [
    { ...test, text: (name) => name },
    { ...record, text: (r) => `${causeOf(r)} ${r.error ?? ""} ${seriesOf(r).where} ${r.trend}` },
  ],
  chips: {
    name: "state",
    label: "State",
    column: record,
    of: (r) => r.trend,
    order: TRENDS,
    title: (trend) => trend,
    tone: toneOf,
  },
  filters: [
    { name: "suite", label: "Suite", column: record, of: (r) => seriesOf(r).suite },
    { name: "family", label: "Family", column: record, of: (r) => seriesOf(r).family },
    { name: "release", label: "Release", column: record, of: (r) => seriesOf(r).release },
  ],
  scope: ["suite", "family", "release"],
  views: [
    { name: "causes", label: "Causes", draw: drawCauses },
    { name: "rates", label: "Pass rate", draw: drawRates },
    { name: "tests", label: "Tests", draw: drawTests },
    { name: "files", label: "Files", draw: drawFiles },
  ],
  detail: describeTest,
});
