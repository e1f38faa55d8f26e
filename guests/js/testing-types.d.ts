import type { Input, InputRecord, Job, Params, ParamValues, Shape } from "./types.js";

/** What a job did. */
export interface Outcome {
  rows: unknown[][];
  counters: Record<string, number>;
}

/**
 * Runs `job` as one task, with one pass of its combiner and one part of output.
 *
 * A record is a line, or for CSV an object. A file parameter takes the file's contents. Exceptions,
 * those of bad records too, reach the caller.
 */
export function run<K extends Shape, V extends Shape, I extends Input, P extends Params>(
  job: Job<K, V, I, P>,
  records: Iterable<InputRecord<I>>,
  params?: Partial<ParamValues<P>>,
): Outcome;
