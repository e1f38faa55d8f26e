// Feeds blocks to a job one record, or one group, at a time.
//
// The engine only interprets, so what runs for each pair, here and in the other files, is a counted loop. Iterators,
// callbacks and the destructuring of arrays cost several times as much.

/** @import { Block } from "./blocks.js" */
/** @import { Groups } from "./groups.js" */
/** @import { AnyJob } from "./plan.js" */
/** @import { InputFile } from "./types.js" */
import { decode } from "./blocks.js";
import { GroupReader } from "./groups.js";
import { BadRecord } from "./index.js";
import { declared } from "./params.js";
import { makePlan } from "./plan.js";
import { BLOCK_ROWS, RowWriter, send } from "./rows.js";
import { Shape } from "./shapes.js";

/**
 * @typedef {object} Host The `host` interface of `wit/job.wit`.
 * @property {(rows: Block) => void} emit
 * @property {(row: number, error: Error) => void} reject
 * @property {() => Groups | undefined} nextGroups
 * @property {(number: number) => InputFile} input
 */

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

  #sendPairs(partitioned = this.plan.partitioning === "custom") {
    const [keys, values] = this.#pairs;
    send(this.host.emit, 0, keys.length, (start, end) => {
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
    const fields = names.map((name, at) => decode(csv[name] === "float" ? "float" : columns[at].kind, columns[at]));
    // In a copy of this, even `__proto__` is a name like any other.
    const blank = Object.fromEntries(names.map((name) => [name, null]));
    const records = [];
    for (let row = 0; row < rows; row++) {
      const record = (records[row] = { ...blank });
      for (let at = 0; at < names.length; at++) record[names[at]] = fields[at][row];
    }
    return records;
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
    const cannotEmit = job.map.length === 1 && !job.finish;
    for (let row = 0; row < records.length; row++) {
      const kept = keys.length;
      this.#row = row;
      try {
        if (job.map(records[row], emit) !== undefined && cannotEmit) {
          throw new TypeError("what `map` returns is ignored; write `map(record, emit)`, and call `emit(key, value)`");
        }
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
   * @param {() => Groups | undefined} nextBatch
   * @param {(key: unknown, values: Iterable<unknown>) => void} visit
   */
  #eachGroup(nextBatch, visit) {
    new GroupReader(this.key, this.value, nextBatch).forEach((key, values) => {
      this.group = { key };
      visit(key, values);
      this.group = undefined;
    });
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
    send(this.host.emit, 0, combined.length, (start, end) => this.value.encode(combined.slice(start, end)));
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
    const [{ job }, rows] = [this, new RowWriter(this.host.emit)];
    const cannotWrite = [1, 2].includes(job.reduce.length) && !job.finishPart;
    this.#eachGroup(this.host.nextGroups, (key, values) => {
      if (job.reduce(key, values, rows.write) !== undefined && cannotWrite) {
        throw new TypeError("what `reduce` returns is ignored; write `reduce(key, values, write)`, and call `write`");
      }
    });
    job.finishPart?.(rows.write);
    rows.flush();
  }
}
