// Watching one job.

import { Passing, account, json, pause, remove } from "./api.js";
import { fill, h } from "./dom.js";
import { resultCards } from "./result.js";
import { submitted } from "./run.js";
import { duration, grouped, moment, size } from "./units.js";
import { actionButton, alertBox, attempt, nothing, titleBar } from "./widgets.js";

/** @import { Job, Log, Stage } from "./types.js" */

/** The server answers when the job ends, and otherwise after this long. */
const POLL_SECONDS = 0.5;
const RETRY_SECONDS = 2;

/** @param {Job} job */
export const hasEnded = ({ state }) => state !== "queued" && state !== "running";

/** @param {Job} job */
export const stateBadge = ({ state }) => h("span", { className: "state", "data-state": state }, state);

/** @param {Job} job */
export const runningTime = ({ started, finished }) =>
  started && finished ? duration((Date.parse(finished) - Date.parse(started)) / 1000) : "";

/** @param {Job} job */
function progress({ state, progress }) {
  const bar = h("progress", { "aria-label": "Progress" });
  if (progress?.total) Object.assign(bar, { max: progress.total, value: progress.done });
  const phase = progress?.phase || (state === "queued" ? "Waiting for its turn" : "Starting");
  const amount = progress && size(progress.done) + (progress.total ? ` of ${size(progress.total)}` : "");
  return [h("header", {}, h("h2", {}, phase), h("small", {}, amount)), bar];
}

/** @param {Stage} stage */
function counters(stage) {
  const own = Object.entries(stage.job_counters);
  const all = [...Object.entries(stage.counters).filter(([, count]) => count > 0), ...own];
  const items = all.map(([name, count]) =>
    h("div", {}, h("dt", {}, name), h("dd", { className: "number" }, grouped(count))),
  );
  return [h("h2", {}, `Counters of ${stage.job}`), h("dl", { className: "counters" }, ...items)];
}

/** @param {AbortSignal} signal */
function logCard(signal) {
  const text = h("pre", { className: "log", tabIndex: 0, role: "log", "aria-label": "Log" });
  const element = h("section", { className: "card", hidden: true }, h("h2", {}, "Log"), text);
  let [started, from] = [/** @type {string | null} */ (null), 0];
  const update = async (/** @type {Job} */ job) => {
    // A job that starts again has a new log.
    if (job.started !== started) fill(text);
    [started, from] = [job.started, job.started === started ? from : 0];
    while (from < job.log_lines) {
      /** @type {Log} */
      const { lines, next } = await json(["jobs", job.id, "log"], { query: { from }, signal });
      if (lines.length === 0) break;
      const wasAtEnd = text.scrollTop + text.clientHeight >= text.scrollHeight - 4;
      text.append(h("div", {}, lines.map((line) => `[${line.plugin ?? "mrhost"}] ${line.text}`).join("\n")));
      element.hidden = false;
      if (wasAtEnd) text.scrollTop = text.scrollHeight;
      from = next;
    }
  };
  return { element, update };
}

/**
 * @param {AbortSignal} signal
 * @param {string} id
 */
export async function jobView(signal, id) {
  /** @type {Job} */
  let job = await json(["jobs", id], { signal });
  const [alert, trouble, failure, log] = [alertBox(), alertBox(), alertBox(), logCard(signal)];
  const [badge, facts] = [h("span", { role: "status" }), h("p", { className: "faint" })];
  const [running, numbers] = [h("section", { className: "card" }), h("section", { className: "card" })];
  const result = h("div", { className: "stack" });
  const cancel = actionButton("Cancel", alert, () => json(["jobs", id, "cancel"], { method: "POST" }));
  const discard = async () => {
    if (!confirm(`Delete the job ${job.name} and its result?`)) return;
    await remove(["jobs", id]);
    location.hash = "#/jobs";
  };
  const deleting = actionButton("Delete", alert, discard, { className: "danger" });

  const draw = () => {
    const [ended, stages] = [hasEnded(job), job.report?.stages ?? []];
    if (badge.textContent !== job.state) fill(badge, stateBadge(job));
    fill(facts, `Submitted ${moment(job.created)}`, runningTime(job) && ` · ran for ${runningTime(job)}`);
    fill(failure, job.state === "failed" && job.error?.message);
    fill(running, ...progress(job));
    fill(numbers, ...stages.flatMap(counters));
    [cancel.hidden, running.hidden, deleting.hidden, numbers.hidden] = [ended, ended, !ended, stages.length === 0];
  };
  const follow = async () => {
    while (!hasEnded(job)) {
      try {
        await log.update(job);
        job = await json(["jobs", id], { query: { wait: POLL_SECONDS }, signal });
        fill(trouble);
        draw();
      } catch (error) {
        // The job outlives a restart of the server, and so does this view.
        if (!(error instanceof Passing)) throw error;
        fill(trouble, error.message);
        await pause(RETRY_SECONDS);
      }
    }
    account.dispatchEvent(new Event("change"));
    if (job.output) fill(result, ...(await resultCards(await json(["datasets", job.output], { signal }), signal)));
    else if (job.state === "succeeded") fill(result, nothing("No result", "It has been deleted."));
    await log.update(job);
  };
  draw();
  attempt(trouble, follow);
  const again = submitted.has(id) && h("a", { href: `#/run/${id}`, className: "button" }, "Change and run again");
  const title = titleBar(h("span", {}, job.name, badge), again, cancel, deleting);
  return [h("div", {}, title, facts), alert, trouble, failure, running, result, log.element, numbers];
}
