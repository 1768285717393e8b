// The address after `#` holds all that the reader has chosen, so reload, Back and links all work.

/** The parameters that name the opened test. */
export const DETAIL = ["test", "variant", "in", "run"];
export const NO_DETAIL = Object.fromEntries(DETAIL.map((name) => [name, null]));

export const address = () => new URLSearchParams(location.hash.slice(1));

/**
 * The address after these changes. A list sets several values, and an empty value removes the
 * parameter. A change of view or filter starts every list on its first page again.
 */
export function addressWith(changes) {
  const parameters = address();
  const keepsPages = (name) => name === "open" || name.startsWith("page") || DETAIL.includes(name);
  if (!Object.keys(changes).every(keepsPages)) {
    for (const name of [...parameters.keys()]) if (name.startsWith("page")) parameters.delete(name);
  }
  for (const [name, values] of Object.entries(changes)) {
    parameters.delete(name);
    for (const value of [values].flat().filter(Boolean)) parameters.append(name, value);
  }
  return `#${parameters}`;
}

/** Change the address. With `replace`, the change is no step of its own for Back. */
export function go(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", addressWith(changes));
  dispatchEvent(new Event("hashchange"));
}

/** The values of a parameter, with `value` added if it was absent and removed if it was there. */
export function toggled(name, value) {
  const values = address().getAll(name);
  return values.includes(value) ? values.filter((other) => other !== value) : [...values, value];
}
