// Where the time went: the slowest files, and what each worker did when.

import { addressWith } from "../common/address.js";
import { h } from "../common/dom.js";
import { duration } from "../common/format.js";
import { paged, section } from "../common/parts.js";
import { rowsWhere, tally } from "../common/table.js";
import { columns, needsAttention, report } from "./data.js";

const FILES_ON_A_PAGE = 15;

export const hasTimes = report.runs.some((run) => Object.keys(run.seconds).length > 0);

export function drawTime(rows) {
  const chosen = filesByRun(rows);
  const findings = rowsWhere(rows, [columns.state], (state) => needsAttention(state.status));
  return [slowestFiles(chosen), timeline(chosen, filesByRun(findings))];
}

/** For each run, the files that have one of these rows. */
function filesByRun(rows) {
  const files = report.runs.map(() => new Set());
  for (const [source] of tally(rows, columns.source)) files[source.run].add(source.file);
  return files;
}

function slowestFiles(chosen) {
  const files = new Map(); // The shards of a suite may each run a part of one file.
  report.runs.forEach(({ place, seconds }, run) => {
    for (const file of chosen[run]) {
      const earlier = files.get(`${place} ${file}`)?.time ?? 0;
      files.set(`${place} ${file}`, { file, place, time: earlier + (seconds[file] ?? 0) });
    }
  });
  const slowest = [...files.values()].filter(({ time }) => time).sort((a, b) => b.time - a.time);
  const item = ({ file, place, time }) => {
    const link = h(
      "a.row",
      { href: addressWith({ view: "results", q: file }) },
      h("span.what", h("code", file), " ", h("span.faint", place)),
      h("span.time", duration(time)),
      h("span.meter", h("i", { style: { width: `${(100 * time) / slowest[0].time}%` } })),
    );
    return h("li", link);
  };
  const draw = (shown) => h("ul.rows", shown.map(item));
  return section("Slowest files", "", paged(slowest, "", FILES_ON_A_PAGE, draw));
}

function timeline(chosen, withFindings) {
  const lanes = new Map();
  let length = 0;
  report.runs.forEach(({ title, family, release, place, spans }, run) => {
    const where = [family, release].filter((word) => word && place.includes(word));
    for (const [worker, file, start, end] of spans.filter((span) => chosen[run].has(span[1]))) {
      const name = `${[title, ...where].join(" ")}, worker ${worker}`;
      if (!lanes.has(name)) lanes.set(name, []);
      lanes.get(name).push({ file, start, end, isRed: withFindings[run].has(file) });
      length = Math.max(length, end);
    }
  });
  if (!length) return null;
  const bar = ({ file, start, end, isRed }) => {
    const share = (seconds) => `${(100 * seconds) / length}%`;
    const style = { left: share(start), width: share(end - start) };
    return h(isRed ? "i.bad" : "i", { style, title: `${file}, ${duration(end - start)}` });
  };
  const names = [...lanes.keys()].sort(new Intl.Collator("en", { numeric: true }).compare);
  return section(
    "Timeline",
    `${duration(length)} from left to right`,
    h("p.faint", "Each shard starts at zero. The tall red files have findings."),
    names.map((name) => h("div.lane", h("span", name), h("div", lanes.get(name).map(bar)))),
  );
}
