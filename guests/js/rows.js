// From the rows that a reducer writes to blocks.

/** @import { Block, Column } from "./blocks.js" */
import { encode } from "./blocks.js";
import { column, decimalText, fits64Bits, show } from "./shapes.js";

export const BLOCK_ROWS = 4096;
/** Larger blocks are halved, to stay within the host's limit on one call. */
const BLOCK_BYTES = 8 << 20;

/**
 * Emits the rows from `start` to `end`.
 * @param {(rows: Block) => void} emit
 * @param {number} start
 * @param {number} end
 * @param {(start: number, end: number) => Column[]} columnsOf
 */
export function send(emit, start, end, columnsOf) {
  if (start === end) return;
  if (end - start <= 4 * BLOCK_ROWS) {
    const columns = columnsOf(start, end);
    const size = columns.reduce((sum, { bytes }) => sum + bytes.length, 0);
    if (size <= BLOCK_BYTES || end - start === 1) return emit({ rows: end - start, columns });
  }
  send(emit, start, (start + end) >>> 1, columnsOf);
  send(emit, (start + end) >>> 1, end, columnsOf);
}

/** @param {unknown} value */
function typeOf(value) {
  if (typeof value === "string" || value === null) return "text";
  if (typeof value === "number") return Number.isSafeInteger(value) ? "integer" : "float";
  if (typeof value === "bigint") return fits64Bits(value) ? "bigint" : "decimal";
  if (value instanceof Uint8Array) return "bytes";
  if (Array.isArray(value)) return "array";
  throw new TypeError(`a field of a row must be a string, number, bigint, Uint8Array or null, not ${show(value)}`);
}

/** Makes a block of each stretch of rows whose fields have the same types. */
export class RowWriter {
  /** @type {string[]} */
  #types = [];
  /** @type {unknown[][]} */
  #rows = [];

  /** @param {(rows: Block) => void} emit */
  constructor(emit) {
    this.emit = emit;
  }

  /** @type {(...fields: any[]) => void} */
  write = (...fields) => {
    let isAlike = fields.length === this.#types.length;
    const types = [];
    for (let at = 0; at < fields.length; at++) {
      types[at] = typeOf(fields[at]);
      if (types[at] === "array") return this.write(...fields.flat(Infinity));
      isAlike &&= types[at] === this.#types[at];
    }
    if (!isAlike || this.#rows.length === BLOCK_ROWS) this.flush();
    for (let at = 0; at < fields.length; at++) {
      // The copy lets a job use its buffer again.
      if (types[at] === "bytes") fields[at] = new Uint8Array(fields[at]);
      else if (types[at] === "decimal") fields[at] = decimalText(fields[at]);
    }
    this.#types = types;
    this.#rows.push(fields);
  };

  flush() {
    send(this.emit, 0, this.#rows.length, (start, end) => {
      const some = this.#rows.slice(start, end);
      return this.#types.map((type, at) => encode({ type, optional: true }, column(some, at)));
    });
    this.#rows = [];
  }
}
