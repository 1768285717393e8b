// Numbers as people read them.

const ENGLISH = new Intl.NumberFormat("en");

export const number = (value) => ENGLISH.format(value);

/** `1 test`, `4,102 tests`. */
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** `a, b and 4 more`. */
export function some(names, limit = 2) {
  const rest = names.length > limit ? ` and ${number(names.length - limit)} more` : "";
  return names.slice(0, limit).join(", ") + rest;
}

/** A share that is rounded down, so that 100% always means all. */
export function percent(part, whole, digits = 1) {
  if (!whole) return "no rate";
  return `${(Math.floor((part * 10 ** (digits + 2)) / whole) / 10 ** digits).toFixed(digits)}%`;
}

/** `0.25 s`, `12 s`, `41 min`, `5.5 h`. */
export function duration(seconds) {
  if (seconds < 120) return `${seconds.toFixed(seconds < 10 ? 2 : 0)} s`;
  return seconds < 7200 ? `${(seconds / 60).toFixed(0)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** A few characters that stand for a long text in an address. */
export function shortKey(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = (hash * 8191 + text.charCodeAt(i)) % 1099511627689;
  return hash.toString(36);
}
