// The views that list a tenant's jobs, datasets and plugins.

import { h } from "./dom.js";
import { hasEnded, runningTime, stateBadge } from "./job.js";
import { pagedList } from "./paged.js";
import { moment, size } from "./units.js";
import { uploadBox } from "./upload.js";
import { nothing, titleBar } from "./widgets.js";

/** @import { Dataset, Job, Plugin, Stored } from "./types.js" */

const REFRESH_MILLISECONDS = 2000;

/** @param {Stored} item */
const kept = (item) => (item.expires ? moment(item.expires) : "you delete it");

/** @param {AbortSignal} signal */
export async function jobsView(signal) {
  const list = await pagedList(
    {
      route: "jobs",
      columns: ["Job", "State", "Submitted", "Time"],
      row: (/** @type {Job} */ job) => [
        h("a", { href: `#/jobs/${job.id}` }, job.name),
        stateBadge(job),
        moment(job.created),
        runningTime(job),
      ],
      empty: nothing("No jobs yet", h("a", { href: "#/run" }, "Run one"), ", and it appears here."),
      question: (job) => `Delete the job ${job.name} and its result?`,
    },
    signal,
  );
  const timer = setInterval(() => list.items().every(hasEnded) || list.reload(), REFRESH_MILLISECONDS);
  signal.addEventListener("abort", () => clearInterval(timer));
  return [titleBar("Jobs", h("a", { href: "#/run", className: "button primary" }, "Run a job")), list.element];
}

/** @param {AbortSignal} signal */
export async function datasetsView(signal) {
  const list = await pagedList(
    {
      route: "datasets",
      columns: ["Name", "Size", "Added", "Kept until"],
      row: (/** @type {Dataset} */ dataset) => [
        h("a", { href: `#/data/${dataset.id}` }, dataset.name),
        size(dataset.bytes),
        moment(dataset.created),
        kept(dataset),
      ],
      empty: nothing("No data yet", "Upload text or CSV, plain or compressed. Jobs' results appear here too."),
      question: (dataset) => `Delete ${dataset.name}?`,
    },
    signal,
  );
  return [titleBar("Data"), uploadBox("datasets", "Upload data", list.reload), list.element];
}

/** @param {AbortSignal} signal */
export async function pluginsView(signal) {
  const list = await pagedList(
    {
      route: "plugins",
      columns: ["Name", "What it does", "Size", "Kept until"],
      row: (/** @type {Plugin} */ plugin) => [
        plugin.description.mapper ? h("a", { href: `#/run/${plugin.id}` }, plugin.name) : plugin.name,
        plugin.description.help.split("\n")[0],
        size(plugin.bytes),
        kept(plugin),
      ],
      empty: nothing(
        "No plugins of your own",
        "Upload the .wasm file that ",
        h("code", {}, "mrhost build"),
        " makes. The bundled jobs need no upload.",
      ),
      question: (plugin) => `Delete ${plugin.name}?`,
    },
    signal,
  );
  return [titleBar("Plugins"), uploadBox("plugins", "Upload a plugin", list.reload), list.element];
}
