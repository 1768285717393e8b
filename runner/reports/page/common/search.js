// Choosing rows: the words of the search, and the filters in the address.
//
// A column that can be searched has `text`, which gives the text of one of its values.
// A filter has a `name` in the address, a `column`, and `of`, which gives a value's labels.

import { rowsWhere } from "./table.js";

/** The label under which a filter offers the rows that have no value, such as no operator. */
export const NONE = "(none)";

/** Ids name a file from inside `test/`, and people paste it with all that comes before. */
const BEFORE_A_TEST_FILE = /(?<!\S)(?:\S*[\\/])?test[\\/](?=\S)/g;

export function labelsOf(filter, value) {
  const labels = [filter.of(value)].flat().filter(Boolean);
  return labels.length ? labels : [NONE];
}

/**
 * A pattern for each word. Test names are pasted in many spellings, such as `Class.test`,
 * `file.py::Class::test` and `test (__main__.Class)`, so their punctuation separates words too.
 */
function patternsOf(query) {
  const bare = query.replaceAll("__main__", " ").replace(BEFORE_A_TEST_FILE, "");
  const words = bare.split(/[\s()[\]\u2026]+|::|\.(?!\d)/);
  return words.filter(Boolean).map((word) => {
    const literal = word.replace(/[\\^$.*+?{}|]/g, "\\$&").replaceAll("\\\\", "[\\\\/]");
    // `float16` is not `bfloat16`, and `int8` is not `uint8`.
    return new RegExp(/^(float|int)\d+$/i.test(word) ? `(?<![bu])${literal}` : literal, "i");
  });
}

/** The rows that have every word, in any order and in any of the columns. */
export function searchRows(rows, columns, query) {
  let found = rows;
  for (const pattern of patternsOf(query).sort((a, b) => b.source.length - a.source.length)) {
    found = rowsWhere(found, columns, (value, column) => pattern.test(column.text(value)));
  }
  return found;
}

/** The rows that have, for each filter, one of the labels that the address asks for. */
export function filterRows(rows, filters, parameters) {
  let found = rows;
  for (const filter of filters.filter(({ name }) => parameters.has(name))) {
    const wanted = parameters.getAll(filter.name);
    const accepts = (value) => labelsOf(filter, value).some((label) => wanted.includes(label));
    found = rowsWhere(found, [filter.column], accepts);
  }
  return found;
}
