"use strict";

const MOST_ROWS = 500;
const form = document.getElementById("filters");
const matches = document.getElementById("matches");
let unpacked;
let latest = 0;

// Unpacked on first use, so that the page opens at once however many results it has.
function allResults() {
  unpacked ??= (async () => {
    const binary = atob(document.getElementById("packed").textContent);
    const bytes = new Uint8Array(binary.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return (await new Response(stream).text()).split("\n").slice(0, -1);
  })();
  return unpacked;
}

function currentFilter() {
  return {
    query: document.getElementById("query").value.trim().toLowerCase(),
    label: document.getElementById("label").value,
    statuses: new FormData(form).getAll("status"),
  };
}

function filterFindings({ query, statuses }) {
  for (const section of document.querySelectorAll(".findings")) {
    const groups = [...section.querySelectorAll(".group")];
    for (const group of groups) group.hidden = !group.textContent.toLowerCase().includes(query);
    const unticked = statuses.length > 0 && !statuses.includes(section.dataset.status);
    section.hidden = unticked || groups.every((group) => group.hidden);
  }
}

function listMatches(lines, { query, label, statuses }) {
  const body = document.createElement("tbody");
  let found = 0;
  for (const line of lines) {
    if (query && !line.toLowerCase().includes(query)) continue;
    const cells = line.split("\t");
    if ((statuses.length && !statuses.includes(cells[0])) || (label && cells[1] !== label)) continue;
    if (++found > MOST_ROWS) continue;
    const row = body.insertRow();
    for (const cell of cells) row.insertCell().textContent = cell;
  }
  const rest = found > MOST_ROWS ? `, of which the first ${MOST_ROWS}` : "";
  matches.querySelector("h2").textContent = `Matching results: ${found.toLocaleString("en")}${rest}`;
  matches.querySelector("tbody").replaceWith(body);
}

async function update() {
  const filter = currentFilter();
  const request = ++latest;
  filterFindings(filter);
  matches.hidden = !(filter.query || filter.label || filter.statuses.length);
  if (matches.hidden) return;
  const lines = await allResults();
  if (request === latest) listMatches(lines, filter);
}

let timer;
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(update, 150);
});
