// One step of PageRank. Its rows have the form of its input, so `--then` takes another step.
//
// A line is a page, its rank and the pages that it links to, with white space between. Start every rank at 1.
// A page with no links passes its rank to none.

import { BadRecord, defineJob } from "mrhost-sdk";

export default defineJob({
  help: "One step of PageRank, on lines of PAGE RANK LINK...",
  params: { damping: { kind: "float", help: "The chance of following a link", default: 0.85 } },
  key: "text",
  // A share of rank. A page also sends itself its links, so that the next step has them.
  value: ["float", "text?"],
  columns: ["page", "rank", "links"],
  stateless: true,

  configure() {
    if (this.params.damping < 0 || this.params.damping > 1) throw new RangeError("damping must be from 0 to 1");
  },

  map(line, emit) {
    const [page, rank, ...links] = line.trim().split(/\s+/);
    if (!page) return;
    const share = Number(rank) / (links.length || 1);
    if (!Number.isFinite(share)) throw new BadRecord("expected a page, its rank and its links");
    emit(page, [0, links.join(" ")]);
    for (let at = 0; at < links.length; at++) emit(links[at], [share, null]);
  },

  reduce(page, values, write) {
    let [received, links] = [0, /** @type {string | null} */ (null)];
    for (const value of values) {
      if (value[1] !== null && links !== null) throw new Error("the page has two lines");
      received += value[0];
      links ??= value[1];
    }
    write(page, 1 - this.params.damping + this.params.damping * received, links ?? "");
  },
});
