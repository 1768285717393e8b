// Drawings with one column for each night. All have the same columns, so they line up.

import { h } from "../common/dom.js";
import { count } from "../common/format.js";
import { past } from "./data.js";

const GAP = 0.12;
const PASS_HEIGHT = 0.3;

const counted = (night) => night.passed + night.mixed + night.failed + night.lost;

/** A drawing whose x counts nights, and whose y runs from 0 at the bottom to 1 at the top. */
export function drawing(kind, label, paths, describeNight) {
  const nights = past.nights.length;
  const svg = h(
    "svg",
    { viewBox: `0 -1 ${nights} 1`, preserveAspectRatio: "none", role: "img", "aria-label": label },
    paths,
  );
  const onpointermove = (event) => {
    const { left, width } = svg.getBoundingClientRect();
    const night = Math.min(Math.floor(((event.clientX - left) / width) * nights), nights - 1);
    if (night >= 0) box.title = `${past.nights[night]}: ${describeNight(night)}`;
  };
  const box = h(`span.${kind}`, { onpointermove }, svg);
  return box;
}

/** A bar for each night. `heights` maps each kind to its part of the bar, from the bottom up. */
export function stackedBars(heights) {
  const outlines = {};
  heights.forEach((parts, night) => {
    let bottom = 0;
    for (const [kind, height] of Object.entries(parts).filter(([, part]) => part > 0)) {
      outlines[kind] ??= "";
      outlines[kind] += `M${night + GAP},${-bottom}v${-height}h${1 - 2 * GAP}v${height}z`;
      bottom += height;
    }
  });
  return Object.entries(outlines).map(([kind, d]) => h(`path.${kind}`, { d }));
}

/**
 * The nights of one test or of one cause. A night with only passes has a low bar. Any other bar
 * is higher, the more of the tests did not pass, so that nobody has to tell red from green.
 */
export function strip(nights) {
  const heights = nights.map((night) => {
    const { passed, failed, mixed, lost } = night;
    const others = failed + mixed + lost;
    if (!others) return { passed: passed ? PASS_HEIGHT : 0 };
    const each = (0.5 + (0.5 * others) / counted(night)) / others;
    return { failed: failed * each, mixed: mixed * each, lost: lost * each };
  });
  const failing = nights.filter((night) => night.failed + night.mixed).length;
  const label = `Failed on ${failing} of ${nights.filter(counted).length} nights`;
  return drawing("strip", label, stackedBars(heights), (night) => describeCounts(nights[night]));
}

function describeCounts({ passed, failed, mixed, lost }) {
  const parts = { passed, failed, "failed and passed": mixed, "lost while failing": lost };
  const present = Object.entries(parts).filter(([, results]) => results);
  const words = present.map(([kind, results]) => `${count(results, "result")} ${kind}`);
  return words.join(", ") || "nothing ran";
}

/** The first and the last night, to stand above or below drawings. */
export function nightAxis() {
  const [first, last] = [past.nights[0], past.nights.at(-1)];
  const length = first.slice(0, 10) === last.slice(0, 10) ? undefined : 10;
  return h("span.axis", h("span", first.slice(0, length)), h("span", last.slice(0, length)));
}

export function stripLegend() {
  const kinds = { passed: "passed", failed: "failed", mixed: "both", lost: "lost while failing" };
  const item = ([kind, words]) => h("li", h(`i.swatch.${kind}`), words);
  return h("div.above-strips", h("ul.legend", Object.entries(kinds).map(item)), nightAxis());
}
