// A page's rows. Each column lists its distinct values once, and has a code for each row.

/** The value that `html/document.py` packed into the element with this id. */
export async function unpack(id) {
  const binary = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

/** The page's own data. Its columns store each code as the step from the one before. */
export async function unpackPage() {
  const data = await unpack("packed");
  for (const [name, { values, steps }] of Object.entries(data.columns)) {
    const codes = new Int32Array(steps);
    for (let row = 1; row < codes.length; row++) codes[row] += codes[row - 1];
    data.columns[name] = { values, codes };
  }
  return data;
}

export const valueAt = (column, row) => column.values[column.codes[row]];

export function allRows(column) {
  const rows = new Uint32Array(column.codes.length);
  for (let row = 0; row < rows.length; row++) rows[row] = row;
  return rows;
}

/** The rows for which `accepts` is true of the value in at least one of these columns. */
export function rowsWhere(rows, columns, accepts) {
  const kept = new Uint8Array(rows.length);
  for (const column of columns) {
    const { codes, values } = column;
    const answers = new Int8Array(values.length); // Each value is asked about once at most.
    for (let i = 0; i < rows.length; i++) {
      const code = codes[rows[i]];
      answers[code] ||= accepts(values[code], column) ? 1 : -1;
      if (answers[code] > 0) kept[i] = 1;
    }
  }
  const found = new Uint32Array(rows.length);
  let length = 0;
  for (let i = 0; i < rows.length; i++) if (kept[i]) found[length++] = rows[i];
  return found.subarray(0, length);
}

/** Each value that these rows have in a column, with how many of the rows have it. */
export function tally(rows, { codes, values }) {
  const counts = new Uint32Array(values.length);
  for (let i = 0; i < rows.length; i++) counts[codes[rows[i]]]++;
  const pairs = [];
  counts.forEach((total, code) => {
    if (total) pairs.push([values[code], total]);
  });
  return pairs;
}

/** A map from each key to its rows. `keyOf` takes a value of the column. */
export function groupRows(rows, { codes, values }, keyOf) {
  const groups = new Map();
  const byCode = new Map();
  for (let i = 0; i < rows.length; i++) {
    const code = codes[rows[i]];
    let group = byCode.get(code);
    if (!group) {
      const key = keyOf(values[code]);
      group = groups.get(key) ?? [];
      groups.set(key, group);
      byCode.set(code, group);
    }
    group.push(rows[i]);
  }
  return groups;
}

/** The distinct texts that `textsOf` gives for the values which these rows have in a column. */
export function distinct(rows, column, textsOf) {
  const values = new Set(Array.from(rows, (row) => valueAt(column, row)));
  return [...new Set([...values].flatMap(textsOf))].filter(Boolean).sort();
}
