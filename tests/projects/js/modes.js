// The same jobs as in ../python/modes.py.

import { defineJob } from "mrhost-sdk";
import { stemmer } from "stemmer";

export const stems = defineJob({
  params: {
    stopwords: { kind: "file", help: "Words to leave out" },
    shortest: { kind: "integer", help: "The fewest letters", default: 1 },
    upper: { kind: "flag", help: "Capitals" },
  },
  key: "text",
  value: "integer",
  fold: "sum",
  map(line, emit) {
    const { stopwords, shortest, upper } = this.params;
    console.log("mapping", line);
    for (const word of line.split(" ")) {
      if (word.length < shortest || stopwords.split(/\s+/).includes(word)) this.count("left out");
      else emit(upper ? stemmer(word).toUpperCase() : stemmer(word), 1);
    }
  },
});

export const sales = defineJob({
  input: { csv: { region: "text", price: "decimal" } },
  key: "text",
  value: "decimal?",
  fold: ["count", "min", "max", "sum", "mean", "stddev"],
  map: ({ region, price }, emit) => emit(region, price),
});

/**
 * @param {Iterable<[number, bigint]>} values
 * @returns {[number, bigint]}
 */
const add = (values) => [...values].reduce((left, right) => [left[0] + right[0], left[1] + right[1]]);

export const totals = defineJob({
  key: "text",
  value: ["integer", "bigint"],
  stateless: true,
  map(line, emit) {
    const [name, number] = line.split(" ");
    emit(name, [Number(number), 1n]);
  },
  combine: (_, values) => add(values),
  reduce: (name, values, write) => write(name, add(values)),
});

export const longest = defineJob({
  value: "text",
  map: (line, emit) => line.split(" ").forEach((word) => emit(null, word)),
  combine: (_, words) => words.reduce((a, b) => (b.length > a.length || (b.length === a.length && b > a) ? b : a)),
});

export const echo = defineJob({
  key: ["text", "integer"],
  value: ["float", "decimal?", "text?", "bytes"],
  descending: [1],
  groupBy: 1,
  map(line, emit) {
    const [name, rank, real, exact, text] = JSON.parse(line);
    emit([name, rank], [real, exact, text, new TextEncoder().encode(name)]);
  },
  partition: ([name]) => (name === "z" ? 0 : 1),
  reduce(key, values, write) {
    for (const value of values) write(key, value);
  },
  finishPart: (write) => write("end", 2n ** 70n),
});

export const places = defineJob({
  input: { csv: { price: "float" }, others: true },
  key: ["text", "integer"],
  value: ["float?", "text"],
  mapOnly: true,
  map(row, emit) {
    emit([this.file.name, this.offset], [row.price, `${row.region}`]);
  },
});

function explode() {
  throw new Error("it went wrong");
}

export const failing = defineJob({
  key: "text",
  value: "integer",
  map(line, emit) {
    emit(line, 1);
    if (line === "bad") JSON.parse(line);
    if (line === "random") emit(`${Math.random()}`, 1);
    if (line === "throw") explode();
    // @ts-expect-error The declarations catch this too.
    if (line === "type") emit(line, "many");
  },
  reduce(key, [first], write) {
    if (key === "late") explode();
    write(key, first);
  },
});
