// Runs a job on a few records in plain JavaScript. `testing-types.d.ts` documents it.

/** @import { Block } from "./blocks.js" */
/** @import { AnyJob } from "./plan.js" */
/** @import { Groups } from "./groups.js" */
/** @import { Host } from "./runner.js" */
import { decode, encoder, parseDecimal, plainDecimal } from "./blocks.js";
import { declared } from "./params.js";
import { Runner } from "./runner.js";
import { rowsOf, Shape, show } from "./shapes.js";

/** @typedef {{ key: any[], values: any[][] }} Group */

/**
 * @param {AnyJob} job
 * @param {Record<string, unknown>} given
 */
function argumentsOf(job, given) {
  const params = declared(job);
  const unknown = Object.keys(given).find((name) => params.every((param) => param.name !== name));
  if (unknown) throw new TypeError(`there is no parameter ${unknown}`);
  const entries = params.map(({ name, kind, required, default: usual }) => {
    const value = given[name] ?? usual;
    if (value === undefined && required) throw new TypeError(`the parameter ${name} must be given`);
    if (kind.val?.includes(`${value}`) === false) throw new TypeError(`${name} must be one of ${kind.val.join(", ")}`);
    return /** @type {const} */ ([name, value instanceof Uint8Array ? value : encoder.encode(`${value ?? ""}`)]);
  });
  return new Map(entries);
}

/**
 * @param {string[]} types
 * @param {any[][]} rows
 * @returns {Block}
 */
function blockOf(types, rows) {
  const shape = new Shape(types, "a record");
  return { rows: rows.length, columns: shape.encode(rows.map(shape.check)) };
}

/**
 * Numbers as integers under one power of ten, and that power.
 * @param {unknown[]} numbers
 * @returns {[bigint[], number]}
 */
function scaled(numbers) {
  const parsed = numbers.map((number) => parseDecimal(`${number}`) ?? /** @type {const} */ ([0n, 0]));
  const least = parsed.reduce((low, [, exponent]) => Math.min(low, exponent), 0);
  return [parsed.map(([coefficient, exponent]) => coefficient * 10n ** BigInt(exponent - least)), least];
}

/**
 * The host's order of two values that are not null.
 * @param {string} type
 * @param {any[]} pair
 */
function compare(type, ...pair) {
  const hex = (/** @type {Uint8Array} */ bytes) => Array.from(bytes, (byte) => (byte + 256).toString(16)).join("");
  const asBytes = () => pair.map((value) => hex(type === "text" ? encoder.encode(value) : value));
  const [left, right] = type === "decimal" ? scaled(pair)[0] : type === "text" || type === "bytes" ? asBytes() : pair;
  const rank = (/** @type {unknown} */ value) => (Object.is(value, -0) ? -1 : Number(Number.isNaN(value)));
  return Number(left > right) - Number(left < right) || Math.sign(rank(left) - rank(right));
}

/**
 * @param {string} fold
 * @param {string} type
 * @param {any[]} column
 */
function folded(fold, type, column) {
  const values = column.filter((value) => value !== null).sort((left, right) => compare(type, left, right));
  if (fold === "count") return values.length;
  const unfit = type === "float" ? values.find((value) => !Number.isFinite(value)) : undefined;
  if (unfit !== undefined) throw new RangeError(`the job emitted ${unfit}, which cannot be folded`);
  if (values.length < (fold === "stddev" ? 2 : 1)) return null;
  if (fold === "min" || fold === "max") return values.at(fold === "min" ? 0 : -1);
  const [[whole, exponent], count] = [scaled(values), BigInt(values.length)];
  const total = whole.reduce((sum, value) => sum + value);
  const ratio = (/** @type {bigint} */ top, /** @type {bigint} */ bottom, /** @type {number} */ power) =>
    Number(`${(top * 10n ** 60n) / bottom}e${power - 60}`);
  if (fold === "mean") return ratio(total, count, exponent);
  if (fold === "whole-mean") return `${total / (count * 10n ** BigInt(-exponent))}`;
  if (fold === "stddev") {
    const squares = whole.reduce((sum, value) => sum + value * value, 0n);
    return Math.sqrt(ratio(count * squares - total * total, count * (count - 1n), 2 * exponent));
  }
  return type === "bigint" ? total : type === "decimal" ? plainDecimal(total, exponent) : ratio(total, 1n, exponent);
}

/** @implements {Host} */
class TestHost {
  /** @type {Block[]} */
  #emitted = [];
  /** @type {Groups[]} */
  batches = [];
  /** @type {string[] | undefined} */
  otherColumns;

  emit = (/** @type {Block} */ block) => void this.#emitted.push(block);
  nextGroups = () => this.batches.pop();
  input = () => ({ name: "input", argument: 0, otherColumns: this.otherColumns });
  reject = (/** @type {number} */ _row, /** @type {Error} */ error) => {
    throw error;
  };

  /**
   * The rows that were emitted since the last call, with these fields if they are declared.
   * @param {{ type: string }[]} [fields]
   */
  take(fields) {
    const narrow = (/** @type {unknown} */ value) =>
      typeof value === "bigint" && Number.isSafeInteger(Number(value)) ? Number(value) : value;
    return this.#emitted.splice(0).flatMap(({ rows, columns }) => {
      const decoded =
        fields?.map(({ type }, at) => decode(type, columns[at])) ??
        columns.map((column) => decode(column.kind.replace("integer", "bigint"), column).map(narrow));
      return rowsOf(decoded, rows);
    });
  }
}

/**
 * @param {AnyJob} job
 * @param {any[]} records
 * @param {TestHost} host
 */
function inputBlock({ input = "lines", onlyLinesWith = "" }, records, host) {
  if (typeof input === "string") {
    const spelled = (/** @type {any} */ line) => `,${(typeof line === "string" ? encoder.encode(line) : line).join()},`;
    const wanted = records.filter((line) => !onlyLinesWith || spelled(line).includes(spelled(onlyLinesWith)));
    const rows = wanted.map((record) => [record]);
    return blockOf([input === "lines" ? "text" : "bytes"], rows);
  }
  const names = Object.keys(input.csv);
  const wrong = records.findIndex((record) => names.some((name) => !Object.hasOwn(Object(record), name)));
  if (wrong >= 0) throw new TypeError(`record ${wrong + 1} must be an object with ${names.map(show).join(", ")}`);
  if (input.others) host.otherColumns = Object.keys(records[0] ?? {}).filter((name) => !Object.hasOwn(input.csv, name));
  const columns = [...Object.entries(input.csv), ...(host.otherColumns ?? []).map((name) => [name, "text"])];
  const rows = records.map((record, row) => [...columns.map(([name]) => record[name]), row]);
  return blockOf([...columns.map(([, type]) => (type === "text" ? type : "decimal?")), "integer"], rows);
}

/**
 * The order of keys, by their leading `fields`.
 * @param {Runner} runner
 * @returns {(left: any[], right: any[]) => number}
 */
function keyOrder({ key, plan }, fields = key.fields.length) {
  return (left, right) =>
    key.fields.slice(0, fields).reduce((order, { type }, at) => {
      const [a, b] = [left[at], right[at]];
      if (order || a === null || b === null) return order || Number(a === null) - Number(b === null);
      return compare(type, a, b) * (plan.key[at].descending ? -1 : 1);
    }, 0);
}

/**
 * @param {Runner} runner
 * @param {Group[]} groups
 * @param {number} [fields] How many fields of a key form a group.
 * @returns {Groups}
 */
function batchOf(runner, groups, fields) {
  const types = (/** @type {Shape} */ shape) => shape.fields.map(({ type }) => `${type}?`);
  const [keys, values, order] = [
    groups.map(({ key }) => key),
    groups.flatMap((own) => own.values),
    keyOrder(runner, fields),
  ];
  let end = 0;
  return {
    keys: blockOf(types(runner.key), keys),
    values: blockOf(types(runner.value), values),
    ends: new Uint8Array(Uint32Array.from(groups, (group) => (end += group.values.length)).buffer),
    opens: Uint8Array.from(keys, (key, at) => Number(at === 0 || order(keys[at - 1], key) !== 0)),
  };
}

/**
 * @param {Runner} runner
 * @param {any[][]} pairs
 * @param {TestHost} host
 */
function shuffle(runner, pairs, host) {
  const [{ combine }, { fields }, width, order] = [
    runner.plan,
    runner.value,
    runner.key.fields.length,
    keyOrder(runner),
  ];
  /** @type {Group[]} */
  const groups = [];
  for (const pair of pairs.sort(order)) {
    const last = groups.at(-1);
    if (last && order(last.key, pair) === 0) last.values.push(pair.slice(width));
    else groups.push({ key: pair.slice(0, width), values: [pair.slice(width)] });
  }
  if (combine.tag === "combiner") {
    runner.combine(batchOf(runner, groups));
    host.take(fields).forEach((value, at) => (groups[at].values = [value]));
  }
  for (const group of groups) {
    const column = (/** @type {number} */ at) => group.values.map((value) => value[at]);
    const value = combine.val?.flatMap((folds, at) => folds.map((fold) => folded(fold, fields[at].type, column(at))));
    if (value) group.values = [value];
  }
  return groups;
}

/**
 * What puts a collection back as it is now. It does nothing to any other value.
 * @param {any} value
 * @returns {() => void}
 */
function restorer(value) {
  if (value instanceof Set || value instanceof Map) {
    const entries = [...value.entries()];
    return () => {
      value.clear();
      entries.forEach(([key, item]) => (value instanceof Set ? value.add(item) : value.set(key, item)));
    };
  }
  if (![Array, Object].includes(value?.constructor) || Object.isFrozen(value)) return () => {};
  const properties = Object.getOwnPropertyDescriptors(value);
  return () => {
    Object.keys(value).forEach((name) => Object.hasOwn(properties, name) || delete value[name]);
    Object.defineProperties(value, properties);
  };
}

/**
 * Runs a phase, and undoes what it did to the collections that the job declares. In a real run each instance has its own.
 * @template T
 * @param {AnyJob} job
 * @param {() => T} phase
 */
function apart(job, phase) {
  const restorers = Object.values(Object.getOwnPropertyDescriptors(job)).map(({ value }) => restorer(value));
  try {
    return phase();
  } finally {
    restorers.forEach((restore) => restore());
  }
}

/**
 * @param {AnyJob} job
 * @param {Iterable<unknown>} records
 * @param {Record<string, unknown>} params
 */
export function run(job, records, params = {}) {
  const [host, given] = [new TestHost(), argumentsOf(job, params)];
  // As in a real run, no phase sees what another keeps in `this`.
  const runners = [0, 1, 2].map(() => new Runner(job, given, host));
  const [mapper, combiner, reducer] = runners;
  const [{ plan }, pair, block] = [
    mapper,
    [...mapper.key.fields, ...mapper.value.fields],
    inputBlock(mapper.job, [...records], host),
  ];
  apart(job, () => {
    mapper.begin({ file: 0, parts: 1 });
    mapper.map(block, 0);
    mapper.finish();
  });
  let rows = host.take(pair);
  const groups = plan.reduce === "skip" ? undefined : apart(job, () => shuffle(combiner, rows, host));
  if (groups && plan.reduce !== "identity") {
    host.batches = [batchOf(reducer, groups, plan.groupBy)];
    apart(job, () => reducer.reduce());
    rows = host.take(reducer.job.reduce ? undefined : pair);
  } else {
    rows = groups?.flatMap(({ key, values }) => values.map((value) => [...key, ...value])) ?? rows;
    rows = rows.map((row) => row.slice(plan.hidden));
  }
  /** @type {Record<string, number>} */
  const counters = {};
  for (const [name, amount] of runners.flatMap((runner) => [...runner.counters])) {
    counters[name] = (Object.hasOwn(counters, name) ? counters[name] : 0) + amount;
  }
  return { rows, counters };
}
