// The first view: the chosen results by status and cause, each cause with its next step.

import { addressWith } from "../common/address.js";
import { commandLine, copyButton } from "../common/copy.js";
import { h } from "../common/dom.js";
import { count, number, shortKey, some } from "../common/format.js";
import { empty, expander, paged, section, testName } from "../common/parts.js";
import { distinct, groupRows, valueAt } from "../common/table.js";
import { columns, detailOf, needsAttention, report, resultAt, runOf, STATUSES } from "./data.js";
import { changeTag, forgivenTag, resultList } from "./results.js";
import { trackerText } from "./tracker.js";

const FINDING_CAUSES_ON_A_PAGE = 25;
const OTHER_CAUSES_ON_A_PAGE = 8;
const TESTS_OF_A_CAUSE_ON_A_PAGE = 20;
const MOST_CAUSES_THAT_OPEN = 3;
const MOST_RESULTS_THAT_OPEN = 5;
const STEPS = {
  regression: "Accept all regressions",
  recovered: "List as flaky",
  lost: "Accept all losses",
};

export function drawCauses(rows) {
  const byStatus = groupRows(rows, columns.state, (state) => state.status);
  const statuses = Object.keys(STATUSES).filter((s) => s !== "passed" && byStatus.has(s));
  const isFiltered = rows.length < columns.state.codes.length;
  const passed = byStatus.get("passed")?.length;
  const toPassed = { href: addressWith({ view: "results", status: "passed" }) };
  return [
    !isFiltered && !statuses.some(needsAttention) && empty("No test needs attention."),
    !isFiltered &&
      report.suspects.length > 0 &&
      section("Suspect kernels", "", report.suspects.map(suspectItem)),
    statuses.map((status, position) => {
      const mayOpen = position === 0 && (isFiltered || needsAttention(status));
      return statusSection(status, byStatus.get(status), { mayOpen, isFiltered });
    }),
    passed && section("Passed", "", h("p", h("a", toPassed, `List ${count(passed, "result")}`))),
    report.notes.length > 0 && section("Notes", "", h("ul.notes", report.notes.map(noteItem))),
  ];
}

const suspectItem = ([evidence, command]) => [
  h("p", evidence),
  commandLine("Run its tests", command),
];

const noteItem = (note) => h("li", note);

function statusSection(status, rows, { mayOpen, isFiltered }) {
  const causes = [...groupRows(rows, columns.state, (state) => state.cause)].map(([text, own]) => ({
    text,
    key: shortKey(`${status} ${text}`),
    rows: needsAttention(status) ? own.sort((a, b) => newsRank(a) - newsRank(b)) : own,
  }));
  causes.sort((a, b) => newsRank(a.rows[0]) - newsRank(b.rows[0]) || b.rows.length - a.rows.length);
  // A long list stays closed unless the reader has asked for it, or it would hide the other causes.
  const opensItself = (cause) =>
    mayOpen &&
    causes.length <= MOST_CAUSES_THAT_OPEN &&
    (isFiltered || cause.rows.length <= MOST_RESULTS_THAT_OPEN);
  const row = (cause) =>
    expander(cause.key, opensItself(cause), causeSummary(cause, status), () => causeBody(cause));
  const draw = (shown) => h("ul.causes", shown.map(row));
  const size = needsAttention(status) ? FINDING_CAUSES_ON_A_PAGE : OTHER_CAUSES_ON_A_PAGE;
  // Each cause has its own repro command. The other steps are for the whole report.
  const steps = (report.steps[status] ?? []).filter(([label]) => label !== "reproduce");
  return section(
    STATUSES[status].heading,
    status !== "lost" && `${count(rows.length, "result")}, ${count(causes.length, "cause")}`,
    paged(causes, status, size, draw),
    steps.map(([label, step]) =>
      status === "missing"
        ? h("p.faint", `To ${label}, ${step}`)
        : commandLine(STEPS[status], step),
    ),
  );
}

/** Lower for a row whose change is more urgent. What broke comes first. */
function newsRank(row) {
  const position = report.changes.indexOf(valueAt(columns.state, row).change);
  return position < 0 ? report.changes.length : position;
}

function causeSummary({ text, rows }, status) {
  const first = resultAt(rows[0]);
  const byChange = groupRows(rows, columns.state, (state) => state.change);
  const changes = [...byChange].map(([change, { length }]) =>
    changeTag(change, byChange.size > 1 ? `${number(length)} ${change}` : change),
  );
  const tests = new Set(Array.from(rows, (row) => columns.test.codes[row])).size;
  const isForgiven = rows.every((row) => valueAt(columns.state, row).forgiven);
  return [
    h(`b.amount.${isForgiven ? "" : STATUSES[status].tone}`, number(rows.length)),
    h(
      "span.what",
      h("span.cause", text),
      needsAttention(status) && [
        h("span.why.example", testName(first.id), tests > 1 && ` and ${number(tests - 1)} more`),
        h("span.why", backgroundOf(rows)),
      ],
    ),
    h("span.tags", changes, forgivenTag(isForgiven)),
  ];
}

/** Since when a cause occurs, in which operators, where, and whose it is. */
function backgroundOf(rows) {
  const [since] = distinct(rows, columns.state, (state) => state.since);
  const places = distinct(rows, columns.source, (source) => runOf(source).place);
  const owners = distinct(rows, columns.source, (source) => source.owners);
  const ops = distinct(rows, columns.operator, ([op]) => op);
  const dtypes = distinct(rows, columns.operator, ([, names]) => names);
  const parts = [since && `since ${since}`, ...[ops, dtypes, places, owners].map((a) => some(a))];
  return parts.filter(Boolean).join(" \u00b7 ");
}

function causeBody({ text, key, rows }) {
  const first = resultAt(rows[0]);
  const commands = distinct(rows, columns.state, (state) => state.command);
  return [
    paged(rows, key, TESTS_OF_A_CAUSE_ON_A_PAGE, (shown) => resultList(shown, text)),
    commands.map((command) => commandLine("Mend the table", command)),
    h(
      "div.actions",
      first.status !== "lost" &&
        copyButton("Copy repro command", async () => (await detailOf(first)).command),
      copyButton("Copy for a tracker", () => trackerText(text, rows)),
    ),
  ];
}
