// Lists of results, in which each row opens its result.

import { commandLine } from "../common/copy.js";
import { h } from "../common/dom.js";
import { paged, tag, testName } from "../common/parts.js";
import { groupRows } from "../common/table.js";
import { columns, linkTo, resultAt, STATUSES } from "./data.js";

const RESULTS_ON_A_PAGE = 100;

export const statusTag = (status) => tag(STATUSES[status].title, STATUSES[status].tone);

/** A finding that is not `continuing` is news, and stands out. */
export function changeTag(change, text = change) {
  return change && tag(text, change === "continuing" ? "" : "news");
}

export const forgivenTag = (forgiven) => forgiven && tag("forgiven by --new-only", "good");

/** How to mend the table for an XPASS. */
export function remedyView({ headline, command }) {
  return [h("p", `Next step: ${headline}`), command && commandLine("Mend the table", command)];
}

/** The view of all chosen results, with those that need attention first. */
export function drawResults(rows) {
  const byStatus = groupRows(rows, columns.state, (state) => state.status);
  const ordered = [].concat(...Object.keys(STATUSES).map((status) => byStatus.get(status) ?? []));
  return h("section.block", paged(ordered, "", RESULTS_ON_A_PAGE, resultList));
}

/** Under a cause, the rows leave out the status and the message that the cause already gives. */
export function resultList(rows, cause) {
  const item = (result) => {
    const why = result.headline || result.cause;
    const link = h(
      "a.row",
      { href: linkTo(result) },
      !cause && h("span.status", statusTag(result.status)),
      h(
        "span.what",
        testName(result.id, result.variant),
        why && why !== cause && h("span.why", why),
      ),
      h(
        "span.tags",
        changeTag(result.change),
        forgivenTag(result.forgiven),
        tag(result.ranIn.place),
      ),
    );
    return h("li", link);
  };
  return h("ul.rows", rows.map(resultAt).map(item));
}
