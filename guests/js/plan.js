// What a job tells the host once it has seen its parameters. `wit/job.wit` explains the terms.

/** @import { Input, Job, Params, Shape as Names } from "./types.js" */
/** @import { Shape } from "./shapes.js" */
import { encoder, kindOf } from "./blocks.js";

/** @typedef {Job<Names, Names, Input, Params>} AnyJob */

const FOLDS = ["count", "sum", "min", "max", "mean", "whole-mean", "stddev", "distinct"];
// A job may have properties of its own, so only a near miss of these can be refused.
const NAMES = ["groupBy", "mapOnly", "taskPerFile", "totalOrder", "finishPart", "onlyLinesWith"];
const loosely = (/** @type {string} */ name) => name.toLowerCase().replaceAll("_", "");
const METHODS = /** @type {const} */ (["setup", "map", "finish", "combine", "reduce", "finishPart"]);

/**
 * @param {AnyJob} job
 * @param {string[]} folds
 * @param {Shape} key
 * @param {Shape} value
 */
function check(job, folds, key, value) {
  const { input = "lines", descending = [], columns = [], combine, reduce } = job;
  for (const name in job) {
    const meant = NAMES.find((known) => loosely(known) === loosely(name) && known !== name);
    if (meant) throw new TypeError(`\`${name}\` does nothing; the name is \`${meant}\``);
  }
  const isCsv = (/** @type {object} */ csv) => Object.values(csv).every((type) => /^(text|float|decimal)$/.test(type));
  /** @type {[unknown, string][]} */
  const rules = [
    [
      typeof input === "object" ? !input.csv || !isCsv(input.csv) : !/^(lines|byte-lines|whole-file)$/.test(input),
      '`input` must be "lines", "byte-lines", "whole-file" or { csv: { name: "text" | "float" | "decimal" } }',
    ],
    [!folds.every((fold) => FOLDS.includes(fold)), `\`fold\` must be among ${FOLDS.join(", ")}`],
    [
      folds.some((fold) => (fold === "distinct") !== (value.fields.length === 0)),
      'the fold "distinct", and no other, goes with a job that has no `value`',
    ],
    [
      folds.length && `${folds}` !== "count" && value.fields.some(({ type }) => type === "text" || type === "bytes"),
      "text and bytes can be counted, but not otherwise folded",
    ],
    [
      folds.length && reduce && !/^(sum|min|max|distinct)$/.test(`${folds}`),
      "only a sum, a minimum or a maximum can stand before `reduce`; for a mean, add up a total and a count",
    ],
    [folds.length && combine, "a job has `fold` or `combine`, not both"],
    [job.mapOnly && reduce, "a job has `mapOnly` or `reduce`, not both"],
    [job.finishPart && !reduce, "`finishPart` needs `reduce`"],
    [
      !Array.isArray(descending) || descending.some((at) => !Number.isInteger(at) || !key.fields[at]),
      "`descending` must be an array of the key's fields, counted from 0, such as [0]",
    ],
    [!Array.isArray(columns), "`columns` must be an array of names"],
    [
      combine && !reduce && (job.groupBy !== undefined || job.hide),
      "with `combine`, `groupBy` and `hide` need `reduce`",
    ],
    [
      ["mapper", "combiner", "reducer"].some((name) => name in job),
      "the phases are called `map`, `combine` and `reduce`",
    ],
    // Calling one of these would do none of its work, or not all.
    [
      METHODS.some((name) => /Async|Generator/.test(Object.prototype.toString.call(job[name]))),
      "a job's methods cannot be async or generators; call `emit` or `write`",
    ],
  ];
  const broken = rules.find(([wrong]) => wrong);
  if (broken) throw new TypeError(broken[1]);
}

/**
 * @param {AnyJob} job
 * @param {Shape} key
 * @param {Shape} value
 */
export function makePlan(job, key, value) {
  const { input = "lines" } = job;
  const folds = [job.fold ?? []].flat();
  check(job, folds, key, value);
  const fields = (/** @type {Shape} */ shape, /** @type {readonly number[]} */ descending = []) =>
    shape.fields.map(({ type, optional }, at) => ({
      kind: kindOf(type),
      optional,
      descending: descending.includes(at),
    }));
  const named = Object.entries(typeof input === "object" ? input.csv : {});
  const ownReduce = job.stateless && !job.finishPart ? "stateless" : "stateful";
  return {
    input:
      typeof input === "object"
        ? {
            tag: "csv",
            val: { named: named.map(([name, type]) => ({ name, numeric: type !== "text" })), others: !!input.others },
          }
        : { tag: input },
    splittable: !job.taskPerFile,
    reusable: !!job.stateless,
    key: fields(key, job.descending),
    value: fields(value),
    combine: folds.length
      ? { tag: "folds", val: value.fields.map(() => folds) }
      : { tag: job.combine ? "combiner" : "nothing" },
    reduce: job.mapOnly ? "skip" : job.reduce ? ownReduce : job.combine ? "stateless" : "identity",
    partitioning: job.partition ? "custom" : job.totalOrder ? "total-order" : "hash",
    groupBy: job.groupBy,
    hidden: job.hide ?? 0,
    columns: job.columns ?? [],
    verbatim: !!job.verbatim,
    needle: encoder.encode(job.onlyLinesWith ?? ""),
  };
}
