// From a job's keys and values to fields and columns.

/** @import { Block, Column, Field } from "./blocks.js" */
import { decode, encode, parseDecimal } from "./blocks.js";
import { BadRecord } from "./index.js";

/**
 * A value as an error shows it.
 * @param {unknown} value
 * @returns {string}
 */
export function show(value) {
  const text =
    typeof value === "string" ? JSON.stringify(value) : Array.isArray(value) ? `[${value.map(show)}]` : value;
  return String(text).slice(0, 100);
}

export const fits64Bits = (/** @type {bigint} */ value) => BigInt.asIntN(64, value) === value;

/** @param {string | number | bigint} value */
export function decimalText(value) {
  if (/^-?\d{1,19}(\.\d{1,19})?$/.test(`${value}`)) return `${value}`;
  const [coefficient] = parseDecimal(`${value}`) ?? [];
  if (coefficient === undefined) throw new BadRecord(`${show(value)} is not a number`);
  if (!Number.isFinite(Number(value)) || (Number(value) === 0 && coefficient !== 0n)) {
    throw new BadRecord(`${show(value)} is outside the range of numbers`);
  }
  if (/[1-9]\d{37}0*[1-9]/.test(`${coefficient}`)) {
    throw new BadRecord(`${show(value)} has more than 38 significant digits`);
  }
  return `${value}`.trim();
}

/**
 * For each type, what makes a function that gives back a value as `encode` takes it, or else calls `refuse`.
 * @type {Record<string, (refuse: (value: unknown) => unknown) => (value: any) => any>}
 */
const CHECKS = {
  text: (refuse) => (value) => (typeof value === "string" ? value : refuse(value)),
  integer: (refuse) => (value) => (Number.isSafeInteger(value) ? value : refuse(value)),
  bigint: (refuse) => (value) => (typeof value === "bigint" && fits64Bits(value) ? value : refuse(value)),
  float: (refuse) => (value) => (typeof value === "number" ? value : refuse(value)),
  // The copy lets a job use its buffer again.
  bytes: (refuse) => (value) => (value instanceof Uint8Array ? new Uint8Array(value) : refuse(value)),
  decimal: (refuse) => (value) =>
    ["string", "number", "bigint"].includes(typeof value) ? decimalText(value) : refuse(value),
};

/**
 * @param {unknown} name
 * @param {string} what
 */
function field(name, what) {
  const type = String(name).replace(/\?$/, "");
  if (!Object.hasOwn(CHECKS, type)) {
    throw new TypeError(`${what} cannot be ${show(name)}; a field is ${Object.keys(CHECKS).map(show).join(", ")}`);
  }
  const optional = type !== name;
  const check = CHECKS[type]((value) => {
    if (optional && (value === null || value === undefined)) return null;
    // `Number` and `parseInt` give NaN for text that they cannot read.
    throw new (Number.isNaN(value) ? BadRecord : TypeError)(`${what} must be ${name}, not ${show(value)}`);
  });
  return { type, optional, check };
}

/**
 * One field of each row.
 * @param {unknown[][]} rows
 * @param {number} at
 */
export function column(rows, at) {
  const values = [];
  for (let row = 0; row < rows.length; row++) values[row] = rows[row][at];
  return values;
}

/**
 * The rows of some columns.
 * @param {unknown[][]} columns
 * @param {number} count
 * @returns {any[][]}
 */
export function rowsOf(columns, count) {
  const rows = [];
  for (let row = 0; row < count; row++) {
    const fields = [];
    for (let at = 0; at < columns.length; at++) fields[at] = columns[at][row];
    rows[row] = fields;
  }
  return rows;
}

/** The fields of a key or of a value. */
export class Shape {
  /**
   * @param {unknown} names
   * @param {string} what
   */
  constructor(names, what) {
    this.isArray = Array.isArray(names);
    const fields = Array.isArray(names)
      ? names.map((name, at) => field(name, `field ${at} of ${what}`))
      : names === undefined || names === null
        ? []
        : [field(names, what)];
    this.fields = fields;
    /**
     * Gives back an item as `encode` takes it, or refuses it.
     * @type {(item: any) => any}
     */
    this.check = this.isArray
      ? (item) => {
          if (!Array.isArray(item) || item.length !== fields.length) {
            throw new TypeError(`${what} must be an array of ${fields.length}, not ${show(item)}`);
          }
          const checked = [];
          for (let at = 0; at < fields.length; at++) checked[at] = fields[at].check(item[at]);
          return checked;
        }
      : (fields[0]?.check ??
        ((item) => {
          if (item === null || item === undefined) return null;
          throw new TypeError(`${what} must be null, not ${show(item)}, unless the job names its type`);
        }));
  }

  /**
   * @param {any[]} items
   * @returns {Column[]}
   */
  encode(items) {
    return this.fields.map((own, at) => encode(own, this.isArray ? column(items, at) : items));
  }

  /**
   * @param {Block} block
   * @returns {any[]}
   */
  decode({ rows, columns }) {
    const decoded = this.fields.map(({ type }, at) => decode(type, columns[at]));
    if (!this.isArray) return decoded[0] ?? new Array(rows).fill(null);
    return rowsOf(decoded, rows);
  }
}
