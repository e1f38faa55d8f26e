// The driver gives what the real host gives for the same jobs, and mistakes are named.

import assert from "node:assert/strict";
import test from "node:test";
import { defineJob } from "mrhost-sdk";
import { run } from "mrhost-sdk/testing";
import { echo, failing, longest, places, sales, stems, totals } from "./modes.js";

test("parameters and counters", () => {
  const outcome = run(stems, ["a running cat", "the cats ran"], { stopwords: "the", shortest: 2, upper: true });
  assert.deepEqual(outcome.rows.flat(), ["CAT", 2, "RAN", 1, "RUN", 1]);
  assert.deepEqual(outcome.counters, { "left out": 2 });
  // @ts-expect-error The declarations catch this too.
  assert.throws(() => run(stems, [], { longest: 1 }), /no parameter longest/);
});

test("a float parameter", () => {
  const job = defineJob({
    params: { rate: { kind: "float", help: "", default: 0.25 } },
    key: "float",
    map(_, emit) {
      emit(this.params.rate);
    },
  });
  assert.deepEqual([run(job, [""]).rows, run(job, [""], { rate: -1e-9 }).rows], [[[0.25]], [[-1e-9]]]);
  for (const rate of ["", "0,5", "0x10", "Infinity", "1e999"]) {
    assert.throws(() => run(job, [], { rate: /** @type {any} */ (rate) }), /-p rate: .* is not a number/);
  }
});

test("a record of CSV has the job's columns", () => {
  // @ts-expect-error The declarations catch this too.
  assert.throws(() => run(sales, ["n,1"]), /record 1 must be an object with "region", "price"/);
});

test("streamed values are not taken for an array", () => {
  const reducing = (/** @type {(values: any) => any} */ read) => () =>
    run({ ...failing, reduce: (_, values, write) => write(read(values)) }, ["x"]);
  assert.throws(
    reducing((values) => [...values, ...values]),
    /can be read once/,
  );
  assert.throws(
    reducing((values) => values.length),
    /has no length/,
  );
});

test("values can be read in steps, wherever their batches end", async () => {
  const { GroupReader } = await import(new URL("groups.js", import.meta.resolve("mrhost-sdk")).href);
  const shape = { decode: (/** @type {unknown[]} */ decoded) => decoded };
  for (const batches of [[[1, 2, 3]], [[1, 2], [3]], [[1], [2], [3]]]) {
    const groups = batches.map((values, at) => ({
      keys: ["k"],
      values,
      ends: new Uint8Array(Uint32Array.of(values.length).buffer),
      opens: [Number(at === 0)],
    }));
    /** @type {unknown[]} */
    const seen = [];
    new GroupReader(shape, shape, () => groups.shift()).forEach((/** @type {any} */ _, /** @type {any} */ values) => {
      const steps = values[Symbol.iterator]();
      const [first] = steps;
      seen.push(first, [...steps]);
    });
    assert.deepEqual(seen, [1, [2, 3]]);
  }
});

test("folds are exact", () => {
  const rows = ["0.1", null, "0.2", "0.3"].map((price) => ({ region: price ? "n" : "s", price }));
  assert.deepEqual(run(sales, rows).rows, [
    ["n", 3, "0.1", "0.3", "0.6", 0.2, 0.1],
    ["s", 0, null, null, null, null, null],
  ]);
});

test("floats sort and fold as in the host", () => {
  const job = defineJob({
    key: "float",
    value: "float",
    fold: "sum",
    map(line, emit) {
      const [key, value] = line.split(" ").map(Number);
      emit(key, value);
    },
  });
  const rows = run(job, ["x 1", "0 0.1", "-0 1", "x 1", "0 0.2", "Infinity 1"]).rows;
  assert.deepEqual(rows.flat(), [-0, 1, 0, 0.3, Infinity, 1, NaN, 2]);
  assert.throws(() => run(job, ["1 x"]), /NaN, which cannot be folded/);
});

test("lines are chosen, and no phase or run sees the state of another", () => {
  const seen = new Set();
  /** @type {any} */
  const job = {
    key: "text",
    onlyLinesWith: "E",
    seen,
    map(/** @type {string} */ line, /** @type {any} */ emit) {
      if (!this.seen.has(line)) emit(line);
      this.seen.add(line);
    },
    reduce(/** @type {string} */ key, /** @type {any} */ _, /** @type {any} */ write) {
      write(key, this.seen.size);
    },
  };
  assert.deepEqual(run(job, ["E a", "b", "E a"]).rows, [["E a", 0]]);
  assert.equal(seen.size, 0);
  const [list, counts] = [["kept"], { kept: 1 }];
  const bytes = {
    input: "byte-lines",
    key: "bytes",
    onlyLinesWith: "E",
    list,
    counts,
    map(/** @type {Uint8Array} */ line, /** @type {any} */ emit) {
      emit(line);
      this.list.unshift("new");
      Object.assign(this.counts, { kept: 2, added: 1 });
    },
  };
  assert.equal(run(/** @type {any} */ (bytes), [Buffer.from("E a"), Buffer.from("b")]).rows.length, 1);
  assert.deepEqual([list, counts], [["kept"], { kept: 1 }]);
});

test("combiners and reducers", () => {
  assert.deepEqual(run(totals, ["b 1", "a -5", "b 2"]).rows.flat(), ["a", -5, 1, "b", 3, 2]);
  assert.deepEqual(run(longest, ["a ccc", "bb"]).rows, [["ccc"]]);
  assert.deepEqual(run(longest, []).rows, []);
});

test("keys are in the order of their bytes", () => {
  assert.deepEqual(run(failing, ["😀", "～", "\ufeffa", "a"]).rows.flat(), ["a", 1, "\ufeffa", 1, "～", 1, "😀", 1]);
});

test("secondary sort and map only", () => {
  const bytes = new TextEncoder().encode("é");
  assert.deepEqual(run(echo, ['["é", 1, 0.5, "1.50", null]', '["é", 2, 1.5, null, ""]']).rows, [
    ["é", 2, 1.5, null, "", bytes],
    ["é", 2, 0.5, "1.5", null, bytes],
    ["end", `${2n ** 70n}`],
  ]);
  assert.deepEqual(run(places, [{ price: 1.5, region: "n" }]).rows, [["input", 0, 1.5, "n"]]);
});

test("exceptions reach the test", () => {
  assert.throws(() => run(failing, ["fine", "bad"]), SyntaxError);
  assert.throws(() => run(failing, ["late"]), /it went wrong/);
});

test("wrong pairs are refused", () => {
  /** @type {[any, any, RegExp][]} */
  const cases = [
    ["integer", 1.5, /TypeError: a value must be integer, not 1.5/],
    ["integer", 2 ** 53, /must be integer/],
    ["integer", NaN, /BadRecord/],
    ["bigint", 2n ** 63n, /must be bigint/],
    ["text", undefined, /must be text, not undefined/],
    ["text", "😀"[0], /half of a surrogate pair/],
    ["decimal", "1,5", /BadRecord: "1,5" is not a number/],
    ["decimal", "1e999", /outside the range/],
    ["decimal", 10n ** 38n + 1n, /more than 38 significant digits/],
    [["text", "text"], ["a"], /must be an array of 2/],
    [undefined, 1, /must be null/],
    ["string", "a", /cannot be "string"/],
  ];
  for (const [value, emitted, complaint] of cases) {
    assert.throws(() => run({ key: "text", value, map: (line, emit) => emit(`${line}`, emitted) }, ["x"]), complaint);
  }
});

test("habits from elsewhere are named", () => {
  /** @type {[object, RegExp][]} */
  const cases = [
    [{ reducer() {} }, /are called `map`, `combine` and `reduce`/],
    [{ async map() {} }, /cannot be async or generators/],
    [{ *reduce() {} }, /cannot be async or generators/],
    [{ fold: "average" }, /must be among/],
    [{ fold: "max", value: "text" }, /can be counted, but not otherwise folded/],
    [{ fold: "count" }, /can stand before `reduce`/],
    [{ group_by: 1 }, /`group_by` does nothing; the name is `groupBy`/],
    [{ descending: true }, /must be an array of the key's fields/],
    [{ columns: "word" }, /must be an array of names/],
    [{ map: (/** @type {string} */ line) => [line, 1] }, /what `map` returns is ignored/],
    [{ reduce: (/** @type {string} */ key) => key }, /what `reduce` returns is ignored/],
  ];
  for (const [habit, complaint] of cases) assert.throws(() => run({ ...failing, ...habit }, ["x"]), complaint);
});
