// What a job imports. `types.d.ts` documents it.

/**
 * @template T
 * @param {T} job
 */
export function defineJob(job) {
  return job;
}

export class BadRecord extends Error {
  name = "BadRecord";
}
