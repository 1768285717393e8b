// The heat map of operators and dtypes. Like `torchgate ops`, it counts raw outcomes.

import { addressWith } from "../common/address.js";
import { h } from "../common/dom.js";
import { count, number, percent } from "../common/format.js";
import { empty, paged, section } from "../common/parts.js";
import { NONE } from "../common/search.js";
import { distinct, groupRows, valueAt } from "../common/table.js";
import { columns, report } from "./data.js";

const OPERATORS_ON_A_PAGE = 50;
const HEATS = {
  all: "all pass",
  most: "at least half pass",
  few: "under half pass",
  none: "none pass",
  skipped: "only skipped",
  untested: "no test",
};
const TO_ALL_RESULTS = { view: "results", q: null, status: null, change: null, owner: null };
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

const isOperatorTest = ([op, dtypes]) => Boolean(op || dtypes.length);
const nameOfLine = (pair) => (isOperatorTest(pair) ? pair[0] || NONE : "");
export const hasOperators = columns.operator.values.some(isOperatorTest);

/** The search and the outcome's filters choose the operators. A cell still counts all its tests. */
export function drawOperators(rows, rowsInScope) {
  const chosen = new Set(distinct(rows, columns.operator, nameOfLine));
  if (!chosen.size) return empty("None of these results has an operator or a dtype.");
  const inScope = rowsInScope();
  const { total, byDtype, operators: everyOperator } = scoresOf(inScope);
  const operators = everyOperator.filter(({ op }) => chosen.has(op));
  const remark = "The operators are those of the chosen results, and each counts all of its tests.";
  const dtypes = [...report.dtypes, NONE].filter((dtype) => byDtype.has(dtype));
  const line = (name, op, all, cells) =>
    h(
      "tr",
      h("th", { scope: "row" }, name),
      scoreCell(all, op, null),
      dtypes.map((dtype) => scoreCell(cells.get(dtype), op, dtype)),
    );
  const draw = (shown) => {
    const headers = ["Operator", "All", ...dtypes].map((name) => h("th", { scope: "col" }, name));
    const lines = shown.map(({ op, all, cells }) => line(h("code", op), op, all, cells));
    const body = h("tbody", line("All", null, total, byDtype), lines);
    body.querySelector("a").tabIndex = 0;
    return h("div.scrolls", h("table.heat", { onkeydown }, h("thead", h("tr", headers)), body));
  };
  const key = Object.entries(HEATS).map(([heat, text]) => h("li", h(`i.swatch.${heat}`), text));
  return section(
    "Support by operator and dtype",
    `${percent(total.passed, ranOf(total))}: ${describeScore(total)}`,
    h("p.faint", "A cell shows the tests that passed, of those that ran, and opens its tests."),
    rows.length < inScope.length && h("p.faint", remark),
    h("ul.legend", key),
    paged(operators, "", OPERATORS_ON_A_PAGE, draw),
  );
}

const noScore = () => ({ passed: 0, failed: 0, skipped: 0 });
const ranOf = (score) => score.passed + score.failed;

/** A test with two dtypes counts under each of them, and once under its operator. */
function scoresOf(rows) {
  const total = noScore();
  const byDtype = new Map();
  const byOperator = new Map();
  const within = (map, key, make) => map.get(key) ?? map.set(key, make()).get(key);
  for (const [pair, own] of groupRows(rows, columns.operator, (value) => value)) {
    if (!isOperatorTest(pair)) continue;
    const op = nameOfLine(pair);
    const operator = within(byOperator, op, () => ({ op, all: noScore(), cells: new Map() }));
    const scores = [total, operator.all];
    for (const dtype of new Set(pair[1].length ? pair[1] : [NONE])) {
      scores.push(within(byDtype, dtype, noScore), within(operator.cells, dtype, noScore));
    }
    for (const row of own) {
      const { support } = valueAt(columns.state, row);
      for (const score of scores) score[support]++;
    }
  }
  const worstFirst = (a, b) => b.all.failed - a.all.failed || a.op.localeCompare(b.op);
  return { total, byDtype, operators: [...byOperator.values()].sort(worstFirst) };
}

function heatOf(score) {
  if (!ranOf(score)) return "skipped";
  if (!score.failed) return "all";
  if (!score.passed) return "none";
  return score.passed >= score.failed ? "most" : "few";
}

function describeScore(score) {
  const passed = `${number(score.passed)} of ${count(ranOf(score), "test")} passed`;
  return `${passed}, ${number(score.skipped)} skipped`;
}

function scoreCell(score, op, dtype) {
  if (!score) return h("td.untested");
  const label = `${op ?? "All operators"}, ${dtype ?? "all dtypes"}: ${describeScore(score)}`;
  const href = addressWith({ ...TO_ALL_RESULTS, ...(op && { op }), ...(dtype && { dtype }) });
  const text = ranOf(score) ? `${number(score.passed)}/${number(ranOf(score))}` : "skip";
  const link = h("a", { href, title: label, "aria-label": label, tabindex: -1 }, text);
  return h(`td.${heatOf(score)}`, link);
}

/** The map is one stop for the Tab key. The arrow keys move to the next cell that has tests. */
function onkeydown(event) {
  const [down, right] = ARROWS[event.key] ?? [];
  if (down === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  const { rows } = event.currentTarget;
  let cell = event.target.closest("td");
  do cell = rows[cell.parentElement.rowIndex + down]?.cells[cell.cellIndex + right];
  while (cell && !cell.querySelector("a"));
  if (!cell) return;
  event.target.tabIndex = -1;
  cell.firstChild.tabIndex = 0;
  cell.firstChild.focus();
}
