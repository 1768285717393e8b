// One opened result: what to type, whose it is, and each attempt with its message and its log.

import { commandLine, copyButton } from "../common/copy.js";
import { h } from "../common/dom.js";
import { duration } from "../common/format.js";
import { factList, tag, testName } from "../common/parts.js";
import { allRows, rowsWhere } from "../common/table.js";
import { columns, detailOf, resultAt, tieBreakerOf } from "./data.js";
import { logView, messageView } from "./evidence.js";
import { changeTag, forgivenTag, remedyView, statusTag } from "./results.js";
import { trackerText } from "./tracker.js";

const INTERFERENCES = {
  memory: "it lacked memory beside other workers",
  port: "its port was in use beside other workers",
  busy_device: "its device was busy beside other workers",
  few_devices: "its worker had only some of the devices",
  lost_device: "its device was found dead afterwards",
  split: "one worker's attempt in the file's own order is judged instead",
};

export async function describeResult(parameters) {
  const result = findResult(parameters);
  if (!result) return null;
  const detail = await detailOf(result);
  const isXpass = result.status === "xpass"; // Its headline says how to mend the table.
  const why = (!isXpass && result.headline) || result.cause;
  const body = [
    h(
      "p.lead",
      statusTag(result.status),
      changeTag(result.change),
      forgivenTag(result.forgiven),
      " ",
      why,
    ),
    !isAskedFor(result, parameters) &&
      h("p.notice", "This page lacks the result that the link names. This is another of its test."),
    isXpass && remedyView(result),
    result.status === "lost" && h("p", result.cause),
    detail.command && commandLine("Reproduce", detail.command),
    h(
      "div.actions",
      copyButton("Copy for a tracker", () => trackerText(why || result.id, [result.row])),
    ),
    factList([
      ...detail.background,
      ["Owner", result.owners.join(", ")],
      ["Operator", [result.op, ...result.dtypes].filter(Boolean).join(", ")],
      ["Table line", result.entry && [h("code", result.entry), "  ", result.reason]],
      ["Issue", issueLink(result.issue)],
      ["Run", [result.ranIn.title, "  ", h("span.faint", result.ranIn.facts)]],
    ]),
    detail.attempts.map((_, position) => attemptView(detail, position)),
  ];
  return { title: testName(result.id, result.variant), body };
}

/** The result that an address names. If that run or variant is not here, another one of the test. */
function findResult(parameters) {
  const isNamed = (id) => id === parameters.get("test");
  const rows = rowsWhere(allRows(columns.test), [columns.test], isNamed);
  const results = Array.from(rows, resultAt);
  const asked = results.filter((result) => isAskedFor(result, parameters));
  const isExact = (result) => tieBreakerOf(result) === (parameters.get("run") ?? "");
  return asked.find(isExact) ?? asked[0] ?? results[0];
}

/** An address that names no place means any. */
function isAskedFor({ variant, ranIn }, parameters) {
  const place = parameters.get("in");
  return variant === (parameters.get("variant") ?? "") && (place === null || place === ranIn.place);
}

function issueLink(issue) {
  const isAddress = /^https?:\/\/\S+$/i.test(issue);
  return isAddress ? h("a", { href: issue, target: "_blank", rel: "noreferrer" }, issue) : issue;
}

function attemptView({ attempts, messages, evidence }, position) {
  const attempt = attempts[position];
  const outcome = attempt.observed ?? attempt.outcome;
  const facts = [outcome.replace("_", " "), duration(attempt.seconds)];
  if (attempt.shortcuts) facts.push(`with ${attempt.shortcuts}`);
  const why = ` It does not count, as ${INTERFERENCES[attempt.interference]}.`;
  const aside = attempt.observed && [" ", tag("set aside"), h("span.faint", why)];
  return h(
    "details.attempt",
    { open: position === evidence ? "" : null },
    h(
      "summary",
      h("b", `Attempt ${position + 1} of ${attempts.length}`),
      ` ${facts.join(", ")}`,
      aside,
    ),
    messageView(messages[attempt.message]),
    logView(attempt),
  );
}
