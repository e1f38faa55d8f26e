// The exports of a component. `build.js` bundles this with the job.

/** @import { Block } from "../blocks.js" */
/** @import { Groups } from "../groups.js" */
import definition from "mrhost-job";
import { count, emit, input, nextGroups, reject } from "mrhost:job/host@0.1.0";
import { declared } from "../params.js";
import { Runner } from "../runner.js";
import { show } from "../shapes.js";
import { brief, full } from "./failures.js";

// Whatever is wrong here fails the build.
const description = { name: MRHOST_JOB_NAME, help: definition.help ?? "", parameters: declared(definition) };

/** @type {Runner} */
let runner;

/**
 * Hands the host a call's counters and its exception.
 * @template T
 * @param {() => T} call
 */
function reporting(call) {
  try {
    const result = call();
    runner.counters.forEach((amount, name) => count(name.toWellFormed(), BigInt(amount)));
    runner.counters.clear();
    return result;
  } catch (error) {
    // The bindings return a string as the error of a `result`, and trap on an Error.
    throw (full(error) + (runner?.group ? `\nthe key: ${show(runner.group.key)}` : "")).toWellFormed();
  }
}

export const job = {
  describe: () => description,
  /** @param {{ name: string, value: Uint8Array }[]} given */
  configure: (given) =>
    reporting(() => {
      const values = new Map(given.map(({ name, value }) => [name, value]));
      runner = new Runner(definition, values, {
        emit,
        input,
        nextGroups,
        reject: (row, error) => reject(row, brief(error)),
      });
      return runner.plan;
    }),
};

export const mapper = {
  begin: (/** @type {{ file: number, parts: number }} */ task) => reporting(() => runner.begin(task)),
  mapBlock: (/** @type {Block} */ records, /** @type {bigint} */ offset) =>
    reporting(() => runner.map(records, Number(offset))),
  finish: () => reporting(() => runner.finish()),
};

export const combiner = {
  combine: (/** @type {Groups} */ groups) => reporting(() => runner.combine(groups)),
};

export const reducer = {
  reduce: () => reporting(() => runner.reduce()),
};
