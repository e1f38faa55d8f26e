// The block format of `wit/job.wit`.

/**
 * @typedef {{ type: string, optional: boolean }} Field
 * @typedef {{ kind: string, cells: Uint8Array, tags: Uint8Array, bytes: Uint8Array }} Column
 * @typedef {{ rows: number, columns: Column[] }} Block
 */

const NULL = -32768;
const WIDE = 32767;
const HIGH = 2 ** 32;
const NOTHING = new Uint8Array();

export const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/**
 * The interface's name for a type of field.
 * @param {string} type
 */
export const kindOf = (type) => (type === "bigint" ? "integer" : type);

/**
 * A coefficient times a power of ten, in plain notation without trailing zeros.
 * @param {bigint} coefficient
 * @param {number} exponent
 */
export function plainDecimal(coefficient, exponent) {
  if (exponent >= 0 || coefficient === 0n) return `${coefficient * 10n ** BigInt(Math.max(exponent, 0))}`;
  const digits = `${coefficient < 0 ? -coefficient : coefficient}`.padStart(1 - exponent, "0");
  const text = `${digits.slice(0, exponent)}.${digits.slice(exponent)}`.replace(/\.?0*$/, "");
  return coefficient < 0 ? `-${text}` : text;
}

const nearestFloat = (/** @type {bigint} */ coefficient, /** @type {number} */ exponent) =>
  Number(`${coefficient}e${exponent}`);

/**
 * The coefficient and the exponent of a number, unless the text is not one.
 * @param {string} text
 * @returns {[bigint, number] | undefined}
 */
export function parseDecimal(text) {
  const parts = /^\s*([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?\s*$/i.exec(text);
  if (!parts) return undefined;
  const [, sign, whole, fraction = "", exponent = 0] = parts;
  return [BigInt(sign + whole + fraction), Number(exponent) - fraction.length];
}

/**
 * A column's values, as a field of `type`. Decimals can be read as floats.
 * @param {string} type
 * @param {Column} column
 * @returns {any[]}
 */
export function decode(type, { kind, cells, tags, bytes }) {
  // The copies are aligned.
  const { buffer } = cells.slice();
  const [words, tagged, rows] = [new Uint32Array(buffer), new Int16Array(tags.slice().buffer), cells.length / 8];
  const span = (/** @type {number} */ row) => bytes.subarray(words[2 * row], words[2 * row + 1]);
  /** @type {any[]} */
  const values = new Array(rows);
  if (type === "text") {
    const text = decoder.decode(bytes);
    const isAscii = text.length === bytes.length;
    for (let row = 0; row < rows; row++) {
      values[row] = isAscii ? text.slice(words[2 * row], words[2 * row + 1]) : decoder.decode(span(row));
    }
  } else if (type === "bytes") {
    // The bindings' own arrays are of another realm, and would fail `instanceof`.
    for (let row = 0; row < rows; row++) values[row] = new Uint8Array(span(row));
  } else if (type === "integer") {
    for (let row = 0; row < rows; row++) {
      values[row] = (words[2 * row + 1] | 0) * HIGH + words[2 * row];
      if (!Number.isSafeInteger(values[row])) {
        throw new RangeError('an integer has more than 53 bits; give its field the type "bigint"');
      }
    }
  } else if (kind === "decimal") {
    const coefficients = new BigInt64Array(buffer);
    const read = type === "float" ? nearestFloat : plainDecimal;
    for (let row = 0; row < rows; row++) {
      const tag = tagged[row] ?? 0;
      if (tag === WIDE) values[row] = read(...(parseDecimal(decoder.decode(span(row))) ?? [0n, 0]));
      else if (tag !== NULL) values[row] = read(coefficients[row], tag);
    }
  } else {
    const numbers = type === "float" ? new Float64Array(buffer) : new BigInt64Array(buffer);
    for (let row = 0; row < rows; row++) values[row] = numbers[row];
  }
  for (let row = 0; row < tagged.length; row++) if (tagged[row] === NULL) values[row] = null;
  return values;
}

/**
 * The bytes of some strings. Writes each one's span to `words`.
 * @param {string[]} strings
 * @param {Uint32Array} words
 */
function encodeText(strings, words) {
  const joined = strings.join("");
  const bytes = encoder.encode(joined);
  const isAscii = bytes.length === joined.length;
  // The encoder would replace half a character without a word.
  if (!isAscii && !strings.every((string) => string.isWellFormed())) {
    throw new TypeError("text has half of a surrogate pair; cut strings between characters");
  }
  for (let row = 0, end = 0; row < strings.length; row++) {
    const string = strings[row];
    words[2 * row] = end;
    end += string.length;
    for (let at = isAscii ? string.length : 0; at < string.length; at++) {
      const unit = string.charCodeAt(at);
      if (unit >= 0x80) end += unit < 0x800 || (unit & 0xf800) === 0xd800 ? 1 : 2;
    }
    words[2 * row + 1] = end;
  }
  return bytes;
}

/**
 * @param {Uint8Array[]} arrays
 * @param {Uint32Array} words
 */
function encodeBytes(arrays, words) {
  const bytes = new Uint8Array(arrays.reduce((size, array) => size + array.length, 0));
  for (let row = 0, end = 0; row < arrays.length; row++) {
    bytes.set(arrays[row], end);
    words[2 * row] = end;
    words[2 * row + 1] = end += arrays[row].length;
  }
  return bytes;
}

/** @type {Record<string, unknown>} */
const BLANK = { text: "", decimal: "", bytes: NOTHING, integer: 0, bigint: 0n, float: 0 };

/**
 * A column of values that are known to be of the field's type.
 * @param {Field} field
 * @param {any[]} given
 * @returns {Column}
 */
export function encode({ type, optional }, given) {
  const hasNull = optional && given.includes(null);
  const values = hasNull ? given.slice() : given;
  for (let row = 0, blank = BLANK[type]; hasNull && row < values.length; row++) values[row] ??= blank;
  const words = new Uint32Array(2 * values.length);
  let bytes = NOTHING;
  if (type === "text" || type === "decimal") bytes = encodeText(values, words);
  else if (type === "bytes") bytes = encodeBytes(values, words);
  else if (type === "float") new Float64Array(words.buffer).set(values);
  else if (type === "bigint") new BigInt64Array(words.buffer).set(values);
  else {
    for (let row = 0; row < values.length; row++) {
      words[2 * row] = values[row];
      words[2 * row + 1] = Math.floor(values[row] / HIGH);
    }
  }
  const tags = new Int16Array(hasNull || type === "decimal" ? values.length : 0).fill(type === "decimal" ? WIDE : 0);
  for (let row = 0; hasNull && row < values.length; row++) {
    if (given[row] !== null) continue;
    tags[row] = NULL;
    words[2 * row] = words[2 * row + 1] = 0;
  }
  return { kind: kindOf(type), cells: new Uint8Array(words.buffer), tags: new Uint8Array(tags.buffer), bytes };
}
