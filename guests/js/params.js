// A job's parameters.

/** @import { Param } from "./types.js" */
import { parseDecimal } from "./blocks.js";
import { show } from "./shapes.js";

const strict = new TextDecoder("utf-8", { fatal: true });

/** @param {Uint8Array} bytes */
function text(bytes) {
  try {
    return strict.decode(bytes);
  } catch {
    throw new TypeError("the file is not UTF-8; save it in that encoding");
  }
}

/** @param {Uint8Array} bytes */
function integer(bytes) {
  if (Number.isSafeInteger(Number(text(bytes)))) return Number(text(bytes));
  throw new RangeError("it has more than 53 bits");
}

/** @param {Uint8Array} bytes */
function float(bytes) {
  if (parseDecimal(text(bytes)) && Number.isFinite(Number(text(bytes)))) return Number(text(bytes));
  throw new TypeError(`${show(text(bytes))} is not a number, such as 0.5`);
}

/**
 * A parameter as the interface describes it, and how its argument is read.
 * @param {string} name
 * @param {Param} param
 * @returns {{ name: string, help: string, kind: { tag: string, val?: readonly string[] },
 *   default?: string, required: boolean, parse(bytes: Uint8Array): unknown }}
 */
function describeParam(name, param) {
  const common = { name, help: param.help ?? "", required: false, parse: text };
  switch (param.kind) {
    case "text":
    case "integer":
    case "float": {
      // To the host a float is text.
      const [kind, given] = [{ tag: param.kind === "integer" ? "integer" : "text" }, param.default?.toString()];
      const parse = { text, integer, float }[param.kind];
      return { ...common, kind, default: given, required: given === undefined, parse };
    }
    case "flag":
      return { ...common, kind: { tag: "boolean" }, default: "false", parse: (bytes) => text(bytes) === "true" };
    case "choice":
      return { ...common, kind: { tag: "choice", val: param.choices }, default: param.choices[0] };
    case "file":
    case "binary-file": {
      const parse = param.kind === "file" ? text : (/** @type {Uint8Array} */ bytes) => new Uint8Array(bytes);
      return { ...common, kind: { tag: "file" }, required: Boolean(param.required), parse };
    }
    default:
      throw new TypeError(
        `the kind of the parameter ${show(name)} must be text, integer, float, flag, choice, file or binary-file`,
      );
  }
}

/**
 * Each of a job's parameters, described.
 * @param {{ params?: Record<string, Param> }} job
 */
export const declared = (job) => Object.entries(job.params ?? {}).map(([name, param]) => describeParam(name, param));
