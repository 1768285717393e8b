// An attempt's message and its log, each scrolled to the line that matters.

import { h } from "../common/dom.js";

const FIRST_TRACEBACK = /Traceback \(most recent call last\):\n(?:(?: .*|\[.* cut here\])\n?)+/;
const FIRST_WORDS = /(\S+\s*){1,8}/;

/** In a message, the frame that raised is marked: the last one of the first traceback. */
export function messageView(message) {
  if (!message) return null;
  const traceback = FIRST_TRACEBACK.exec(message);
  const end = traceback ? traceback.index + traceback[0].length : 0;
  const start = message.lastIndexOf('  File "', end);
  if (!traceback || start < traceback.index) return scrollingBox("Message", message);
  // PyTorch explains a failure before the traceback. A box of its own keeps that in sight.
  const explanation = message.slice(0, traceback.index).trim();
  const frame = h("mark", message.slice(start, end));
  return [
    explanation && scrollingBox("Message", explanation),
    scrollingBox("Traceback", [message.slice(traceback.index, start), frame, message.slice(end)]),
  ];
}

export function logView({ log, excerpt }) {
  if (!log) return null;
  if (!excerpt) return h("p.faint", "The log ", h("code", log), " was not with the results.");
  return [
    excerptView("Log", h("code", log), excerpt),
    excerpt.section && excerptView("Section", "pytest's section on this failure", excerpt.section),
  ];
}

function excerptView(label, title, excerpt) {
  const link = { href: excerpt.link + fragmentOf(excerpt), target: "_blank", rel: "noreferrer" };
  const lines = excerpt.lines.map((text, position) => {
    const number = excerpt.first_line + position;
    return h(number === excerpt.line ? "mark" : "span", { "data-line": number }, `${text}\n`);
  });
  const opener = h("a", link, label === "Log" ? "Open the whole log" : "Open it in the log");
  return [h("p.log-title", title, " ", opener), scrollingBox(label, lines)];
}

function scrollingBox(label, content) {
  const attributes = { tabindex: 0, role: "region", "aria-label": label };
  const box = h(`pre.${label.toLowerCase()}`, attributes, content);
  const mark = box.querySelector("mark");
  // The box has a size only once its attempt is open.
  const observer = new ResizeObserver(() => {
    if (!box.clientHeight) return;
    box.scrollTop = mark.offsetTop - box.clientHeight / 2;
    observer.disconnect();
  });
  if (mark) observer.observe(box);
  return box;
}

/**
 * A log has no anchors, but where it arrives as `text/plain`, a browser can scroll to a text in it.
 * Linux gives a `.log` on disk another type, which is why the page quotes the lines itself.
 */
function fragmentOf({ lines, line, first_line }) {
  const words = FIRST_WORDS.exec(lines.slice(line - first_line).find((text) => text.trim()) ?? "");
  return words ? `#:~:text=${encodeURIComponent(words[0].trim()).replaceAll("-", "%2D")}` : "";
}
