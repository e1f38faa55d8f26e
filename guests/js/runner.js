// Feeds blocks to a job one record, or one group, at a time.

/** @import { Block, Column } from "./blocks.js" */
/** @import { AnyJob } from "./plan.js" */
/** @import { InputFile } from "./types.js" */
import { decode, encode } from "./blocks.js";
import { BadRecord } from "./index.js";
import { declared } from "./params.js";
import { makePlan } from "./plan.js";
import { rowField, Shape } from "./shapes.js";

/**
 * @typedef {{ keys: Block, values: Block, ends: Uint8Array, opens: Uint8Array }} Groups
 * @typedef {object} Host The `host` interface of `wit/job.wit`.
 * @property {(rows: Block) => void} emit
 * @property {(row: number, error: Error) => void} reject
 * @property {() => Groups | undefined} nextGroups
 * @property {(number: number) => InputFile} input
 */

const BLOCK_ROWS = 4096;
/** Larger blocks are halved, to stay within the host's limit on one call. */
const BLOCK_BYTES = 8 << 20;
const PART = new Shape("integer", "what `partition` returns");

/** A configured job. */
export class Runner {
  /** @type {Map<string, number>} */
  counters = new Map();
  /**
   * The key that is being combined or reduced.
   * @type {{ key: unknown } | undefined}
   */
  group;
  /** @type {InputFile} */
  #file = { name: "", argument: 0 };
  #parts = 1;
  #row = 0;
  #offsetOf = (/** @type {number} */ row) => row;
  /** @type {[any[], any[]]} */
  #pairs = [[], []];

  /**
   * @param {AnyJob} definition
   * @param {Map<string, Uint8Array>} given
   * @param {Host} host
   */
  constructor(definition, given, host) {
    const params = declared(definition).map(({ name, parse }) => {
      try {
        return [name, parse(given.get(name) ?? new Uint8Array())];
      } catch (cause) {
        throw new TypeError(`-p ${name}: ${/** @type {Error} */ (cause).message}`, { cause });
      }
    });
    this.host = host;
    /** @type {any} */
    this.job = Object.create(definition, {
      params: { value: Object.fromEntries(params) },
      file: { get: () => this.#file },
      offset: { get: () => this.#offsetOf(this.#row) },
      count: { value: this.#count.bind(this) },
    });
    this.job.configure?.();
    this.key = new Shape(this.job.key, "a key");
    this.value = new Shape(this.job.value, "a value");
    this.plan = makePlan(this.job, this.key, this.value);
    const [[keys, values], checkKey, checkValue] = [this.#pairs, this.key.check, this.value.check];
    this.emit = (/** @type {unknown} */ key, /** @type {unknown} */ value) => {
      const checked = checkKey(key);
      values.push(checkValue(value));
      keys.push(checked);
    };
  }

  /** @param {string} name */
  #count(name, amount = 1) {
    if (typeof name !== "string" || !Number.isSafeInteger(amount) || amount < 0) {
      throw new TypeError("a counter needs a name of text and a whole amount >= 0");
    }
    this.counters.set(name, (this.counters.get(name) ?? 0) + amount);
  }

  /**
   * Emits the rows from `start` to `end`.
   * @param {number} start
   * @param {number} end
   * @param {(start: number, end: number) => Column[]} columnsOf
   */
  #send(start, end, columnsOf) {
    const columns = end - start > 4 * BLOCK_ROWS ? undefined : columnsOf(start, end);
    if (columns && (end - start < 2 || columns.reduce((size, { bytes }) => size + bytes.length, 0) <= BLOCK_BYTES)) {
      if (end > start) this.host.emit({ rows: end - start, columns });
    } else {
      this.#send(start, (start + end) >>> 1, columnsOf);
      this.#send((start + end) >>> 1, end, columnsOf);
    }
  }

  #sendPairs(partitioned = this.plan.partitioning === "custom") {
    const [keys, values] = this.#pairs;
    this.#send(0, keys.length, (start, end) => {
      const some = keys.slice(start, end);
      const parts = partitioned ? PART.encode(some.map((key) => PART.check(this.job.partition(key, this.#parts)))) : [];
      return [...this.key.encode(some), ...this.value.encode(values.slice(start, end)), ...parts];
    });
    keys.length = values.length = 0;
  }

  /** @param {{ file: number, parts: number }} task */
  begin({ file, parts }) {
    if (!this.job.map) throw new TypeError("the job has no `map`");
    [this.#file, this.#parts] = [this.host.input(file), parts];
    this.job.setup?.();
  }

  /** @param {Block} block */
  #records({ rows, columns }) {
    const csv = this.job.input?.csv;
    if (!csv) return decode(columns[0].kind, columns[0]);
    const names = [...Object.keys(csv), ...(this.#file.otherColumns ?? [])];
    if (new Set(names).size < names.length) {
      throw new TypeError(`${this.#file.name} has two columns of one name, so a row is no object`);
    }
    const fields = names.map((name, at) => {
      const values = decode(columns[at].kind, columns[at]);
      return csv[name] === "float" ? values.map((value) => value && Number(value)) : values;
    });
    return Array.from({ length: rows }, (_, row) =>
      Object.fromEntries(names.map((name, at) => [name, fields[at][row]])),
    );
  }

  /**
   * @param {Block} block
   * @param {number} offset
   */
  map(block, offset) {
    const { kind, cells } = block.columns[block.columns.length - 1];
    const view = new DataView(cells.buffer, cells.byteOffset);
    this.#offsetOf = (row) =>
      kind === "integer" ? Number(view.getBigInt64(8 * row, true)) : offset + view.getUint32(8 * row, true);
    const [records, [keys, values], { job, emit }] = [this.#records(block), this.#pairs, this];
    for (let row = 0; row < records.length; row++) {
      const kept = keys.length;
      this.#row = row;
      try {
        job.map(records[row], emit);
      } catch (error) {
        if (!(error instanceof BadRecord || error instanceof SyntaxError)) throw error;
        keys.length = values.length = kept;
        this.host.reject(row, error);
      }
      if (keys.length >= BLOCK_ROWS) this.#sendPairs();
    }
    this.#sendPairs();
  }

  finish() {
    this.job.finish?.(this.emit);
    this.#sendPairs();
  }

  /**
   * Calls `visit` on each group, whose values may span many batches.
   * @param {() => Groups | undefined} nextBatch
   * @param {(key: unknown, values: Iterable<unknown>) => void} visit
   */
  #eachGroup(nextBatch, visit) {
    const { key, value } = this;
    const stretches = (function* () {
      for (let batch; (batch = nextBatch());) {
        const [keys, values] = [key.decode(batch.keys), value.decode(batch.values)];
        const ends = new Uint32Array(batch.ends.slice().buffer);
        for (let at = 0; at < keys.length; at++) {
          yield { key: keys[at], opens: batch.opens[at], values: values.slice(ends[at - 1] ?? 0, ends[at]) };
        }
      }
    })();
    let next = stretches.next().value;
    /** @param {unknown[]} first */
    function* values(first) {
      yield* first;
      while (next && !next.opens) {
        const stretch = next;
        next = stretches.next().value;
        yield* stretch.values;
      }
    }
    while (next) {
      const first = (this.group = next);
      next = stretches.next().value;
      visit(first.key, values(first.values));
      while (next && !next.opens) next = stretches.next().value;
    }
    this.group = undefined;
  }

  /** @param {Groups} groups */
  combine(groups) {
    const batches = [groups];
    /** @type {unknown[]} */
    const combined = [];
    this.#eachGroup(
      () => batches.pop(),
      (key, values) => combined.push(this.value.check(this.job.combine(key, [...values]))),
    );
    this.#send(0, combined.length, (start, end) => this.value.encode(combined.slice(start, end)));
  }

  reduce() {
    if (this.job.reduce) return this.#reduceToRows();
    this.#eachGroup(this.host.nextGroups, (key, values) => {
      // Combining as the values come keeps a huge group out of memory.
      /** @type {unknown[]} */
      let some = [];
      for (const value of values) {
        if (some.length === BLOCK_ROWS) some = [this.value.check(this.job.combine(key, some))];
        some.push(value);
      }
      this.emit(key, this.job.combine(key, some));
      if (this.#pairs[0].length >= BLOCK_ROWS) this.#sendPairs(false);
    });
    this.#sendPairs(false);
  }

  #reduceToRows() {
    /** @type {[string, unknown][][]} Rows whose fields have the same types. */
    let rows = [];
    const flush = () => {
      const columnsOf = (/** @type {number} */ start, /** @type {number} */ end) =>
        (rows[0] ?? []).map(([type], at) =>
          encode(
            { type, optional: true },
            rows.slice(start, end).map((row) => row[at][1]),
          ),
        );
      this.#send(0, rows.length, columnsOf);
      rows = [];
    };
    const write = (/** @type {unknown[]} */ ...fields) => {
      const [row, first] = [fields.flat(2).map(rowField), rows[0]];
      const isAlike = first?.length === row.length && row.every(([type], at) => type === first[at][0]);
      if (!isAlike || rows.length === BLOCK_ROWS) flush();
      rows.push(row);
    };
    this.#eachGroup(this.host.nextGroups, (key, values) => this.job.reduce(key, values, write));
    this.job.finishPart?.(write);
    flush();
  }
}
