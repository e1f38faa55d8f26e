import { defineJob } from "mrhost-sdk";

export default defineJob({
  help: "How often each word occurs.",
  key: "text",
  value: "integer",
  fold: "sum",
  columns: ["word", "count"],

  map(line, emit) {
    for (const word of line.split(/\s+/)) {
      if (word) emit(word, 1);
    }
  },
});
