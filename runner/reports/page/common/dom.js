// Building elements. Text only ever becomes a text node, so nothing that a test printed is markup.

const SVG_TAGS = new Set(["svg", "path"]);
const UNPRINTABLE = /(?![\t\n])[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

/** The text with control characters and bidirectional overrides spelt out, as in `\x1b`. */
export function printable(text) {
  return text.replace(UNPRINTABLE, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

/**
 * An element, as in `h("a.name", { href }, "text")`. The attributes may be left out.
 * An attribute whose name starts with `on` is a listener, and `style` is an object.
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== undefined && value !== null) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/** Replace an element's children. Lists are flattened, and whatever is falsy is left out. */
export function fill(element, ...children) {
  const present = children.flat(Number.POSITIVE_INFINITY).filter(Boolean);
  element.replaceChildren(...present.map((c) => (typeof c === "string" ? printable(c) : c)));
  return element;
}
