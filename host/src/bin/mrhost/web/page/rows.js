// Reading a result's text back as rows.

/**
 * @typedef {object} Table
 * @property {string[]} columns
 * @property {string[][]} rows
 *
 * @typedef {object} Form How the result was written.
 * @property {string} format
 * @property {string} separator
 * @property {boolean} header
 */

/** A row of more fields is shown as one. */
const MAX_COLUMNS = 200;
/** Millions of short rows would stall the page. */
const MAX_ROWS = 250_000;

/** @param {string} text */
const lines = (text) => text.split("\n", MAX_ROWS + 1).slice(0, -1);

/** @param {string} text */
const literal = (text) => text.replace(/[^\w]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);

/**
 * @param {string} text
 * @param {string} separator
 */
function textRows(text, separator) {
  // A tab inside a field is written as `\t`. That stays, since the same two characters may be those of `C:\temp`.
  if (separator === "\t") return lines(text).map((line) => line.split(separator));
  // Any other separator gets a backslash before it.
  const boundary = new RegExp(`(?<!\\\\)${literal(separator)}`, "u");
  const unescaped = (/** @type {string} */ field) => field.split(`\\${separator}`).join(separator);
  return lines(text).map((line) => line.split(boundary).map(unescaped));
}

/**
 * @param {string} text
 * @param {string} separator
 */
function csvRows(text, separator) {
  const field = new RegExp(`(?:"([^"]*(?:""[^"]*)*)"|([^"\\r\\n]*?))(${literal(separator)}|\\r\\n)`, "guy");
  const rows = [];
  let row = [];
  for (const [, quoted, plain, end] of text.matchAll(field)) {
    // What a spreadsheet would take for a formula was given an apostrophe.
    row.push((quoted?.replaceAll('""', '"') ?? plain).replace(/^'(?=[\t\r]|\s*[=+\-@])/, ""));
    if (end !== separator) {
      if (rows.push(row) === MAX_ROWS) break;
      row = [];
    }
  }
  return rows;
}

/**
 * Keeps a number's digits, of which an exact sum may have more than a double.
 * @param {string} _
 * @param {unknown} value
 * @param {{ source?: string }} [context]
 */
const keepDigits = (_, value, context) => (typeof value === "number" ? (context?.source ?? String(value)) : value);

/**
 * @param {string} text
 * @param {boolean} header
 */
function jsonRows(text, header) {
  // Bytes that are not UTF-8 are written as an array.
  const shown = (/** @type {unknown} */ value) =>
    Array.isArray(value) ? new TextDecoder().decode(Uint8Array.from(value)) : String(value ?? "");
  const parsed = lines(text).map((line) => JSON.parse(line, keepDigits));
  const rows = parsed.map((row) => Object.values(row).map(shown));
  return header && parsed.length > 0 ? [Object.keys(parsed[0]), ...rows] : rows;
}

/**
 * The whole rows of a result's parts, each of which has its own header and may be cut short.
 * @param {string[]} parts
 * @param {Form} form
 * @param {string[]} names The columns' names, if the job has said them.
 * @returns {Table}
 */
export function parseTable(parts, { format, separator, header }, names) {
  let isCut = false;
  const rows = parts.flatMap((text) => {
    if (isCut) return [];
    const all = format === "jsonl" ? jsonRows(text, header) : (format === "csv" ? csvRows : textRows)(text, separator);
    isCut = all.length >= MAX_ROWS;
    if (header || format === "csv") names = all.shift() ?? names;
    return all.map((row) => (row.length > MAX_COLUMNS ? [row.join(separator)] : row));
  });
  const width = rows.reduce((widest, row) => Math.max(widest, row.length), rows.length > 0 ? 0 : names.length);
  // A job that passes whole lines on names one column, however many fields those lines have.
  const columns = Array.from({ length: width }, (_, at) => (names.length === width ? names[at] : `column ${at + 1}`));
  return { columns, rows };
}

/**
 * Whether a column holds numbers, and otherwise only blanks.
 * @param {Table} table
 * @param {number} column
 */
export function isNumeric({ rows }, column) {
  const isNumber = (text = "") => /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i.test(text) && Number.isFinite(Number(text));
  return rows.some((row) => row[column]) && rows.every((row) => !row[column] || isNumber(row[column]));
}
