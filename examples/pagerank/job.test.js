import assert from "node:assert/strict";
import test from "node:test";
import { run } from "mrhost-sdk/testing";
import job from "./job.js";

test("rank is shared among links", () => {
  assert.deepEqual(run(job, ["a 1 b c", "b 2 c"], { damping: 0.5 }).rows, [
    ["a", 0.5, "b c"],
    ["b", 0.75, "c"],
    ["c", 1.75, ""],
  ]);
});

test("a page has one line, with a rank", () => {
  assert.throws(() => run(job, ["a b"]), /expected a page, its rank/);
  assert.throws(() => run(job, ["a 1 b", "a 1 c"]), /two lines/);
});
