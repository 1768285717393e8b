// Markdown about one cause or one result, to paste into an issue tracker.

import { printable } from "../common/dom.js";
import { count, number } from "../common/format.js";
import { detailOf, report, resultAt, STATUSES } from "./data.js";

const MOST_TESTS_IN_AN_ISSUE = 50;

export async function trackerText(title, rows) {
  const results = rows.slice(0, MOST_TESTS_IN_AN_ISSUE).map(resultAt);
  const { attempts, messages, evidence, command } = await detailOf(results[0]);
  const message = messages[attempts[evidence]?.message];
  const rest = rows.length - results.length;
  const paragraphs = [
    `### ${codeSpan(title)}`,
    codeSpan(report.heading),
    `${count(rows.length, "result")} with the status ${STATUSES[results[0].status].title}:`,
    [...results.map(listItem), ...(rest ? [`- and ${number(rest)} more`] : [])].join("\n"),
    message && codeBlock(message),
    command && codeBlock(command),
  ];
  return printable(`${paragraphs.filter(Boolean).join("\n\n")}\n`);
}

function listItem({ id, variant, ranIn, change, since }) {
  const parts = [id, variant, ranIn.place, change, since && `since ${since}`];
  return `- ${parts.filter(Boolean).map(codeSpan).join(" ")}`;
}

/** More backticks than the text has in a row, so that no markup or mention in it is active. */
function fenceFor(text, least) {
  const runs = text.match(/`+/g) ?? [];
  return "`".repeat(Math.max(least, ...runs.map((run) => run.length + 1)));
}

function codeSpan(text) {
  const fence = fenceFor(text, 1);
  const line = text.replaceAll("\n", "\\n");
  return fence.length > 1 ? `${fence} ${line} ${fence}` : `\`${line}\``;
}

function codeBlock(text) {
  const fence = fenceFor(text, 3);
  return `${fence}\n${text}\n${fence}`;
}
