import assert from "node:assert/strict";
import test from "node:test";
import { run } from "mrhost-sdk/testing";
import job from "./job.js";

test("counts words", () => {
  assert.deepEqual(run(job, ["to be or", "not to be"]).rows, [
    ["be", 2],
    ["not", 1],
    ["or", 1],
    ["to", 2],
  ]);
});
