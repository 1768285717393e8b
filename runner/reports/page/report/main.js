// The report: its search, its filters and its views.

import { start } from "../common/frame.js";
import { drawCauses } from "./causes.js";
import { columns, report, runOf, STATUSES } from "./data.js";
import { describeResult } from "./detail.js";
import { drawOperators, hasOperators } from "./operators.js";
import { drawResults } from "./results.js";
import { drawTime, hasTimes } from "./time.js";

const { test, source, state, operator, message } = columns;

start({
  noun: "result",
  placeholder: "Search tests, errors, reasons and machines",
  searched: [
    { ...test, text: (id) => id },
    { ...source, text: (s) => [s.variant, ...s.owners, s.entry, s.reason, s.issue].join(" ") },
    { ...source, text: (s) => `${runOf(s).place} ${runOf(s).machine}` },
    { ...state, text: (s) => `${s.status} ${s.change} ${s.cause} ${s.headline}` },
    { ...message, text: (text) => text },
  ],
  chips: {
    name: "status",
    label: "Status",
    column: state,
    of: (s) => s.status,
    order: Object.keys(STATUSES),
    title: (status) => STATUSES[status].title,
    tone: (status) => STATUSES[status].tone,
  },
  filters: [
    { name: "change", label: "Change", column: state, of: (s) => s.change, order: report.changes },
    { name: "suite", label: "Suite", column: source, of: (s) => runOf(s).suite },
    { name: "family", label: "Family", column: source, of: (s) => runOf(s).family },
    { name: "release", label: "Release", column: source, of: (s) => runOf(s).release },
    { name: "owner", label: "Owner", column: source, of: (s) => s.owners },
    { name: "op", label: "Operator", column: operator, of: ([op]) => op },
    { name: "dtype", label: "Dtype", column: operator, of: ([, d]) => d, order: report.dtypes },
  ],
  scope: ["suite", "family", "release", "op", "dtype"],
  views: [
    { name: "causes", label: "Causes", draw: drawCauses },
    { name: "results", label: "Results", draw: drawResults },
    hasOperators && { name: "operators", label: "Operators", draw: drawOperators },
    hasTimes && { name: "time", label: "Time", draw: drawTime },
  ].filter(Boolean),
  detail: describeResult,
});
