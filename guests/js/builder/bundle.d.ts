// What exists only inside the bundle that `build.js` makes.

declare const MRHOST_JOB_NAME: string;
declare const MRHOST_SOURCE_MAP: string;

declare module "mrhost-job" {
  const job: import("../plan.js").AnyJob;
  export default job;
}

declare module "mrhost:job/host@0.1.0" {
  type Host = import("../runner.js").Host;
  export const emit: Host["emit"];
  export const input: Host["input"];
  export const nextGroups: Host["nextGroups"];
  export function reject(row: number, reason: string): void;
  export function count(name: string, amount: bigint): void;
}
