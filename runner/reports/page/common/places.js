// Back and Forward return to where the reader was: the scroll position, and the focus.
//
// The browser would restore the position before the view is drawn, when the page may be too short.

history.scrollRestoration = "manual";

const leftPlaces = new Map();
let currentEntry;

/**
 * Call this when the address has changed, before anything is drawn. It returns the function to call
 * afterwards, which returns to the place that the reader had on an earlier visit to this address.
 */
export function leavePlace() {
  leftPlaces.set(currentEntry, { top: scrollY, selector: selectorOf(document.activeElement) });
  if (!history.state) history.replaceState({ entry: Math.random() }, "");
  const previousEntry = currentEntry;
  currentEntry = history.state.entry;
  const place = currentEntry !== previousEntry && leftPlaces.get(currentEntry);
  return () => {
    if (!place) return;
    if (place.selector) document.querySelector(place.selector)?.focus({ preventScroll: true });
    scrollTo(0, place.top);
  };
}

/** What finds an element again once its view has been drawn anew. */
function selectorOf(element) {
  if (element.id) return `#${CSS.escape(element.id)}`;
  const href = element.closest("main a")?.getAttribute("href");
  return href && `main a[href="${CSS.escape(href)}"]`;
}
