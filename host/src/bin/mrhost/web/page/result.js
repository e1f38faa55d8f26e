// What a dataset holds: a result as a chart and a table, and an upload as its first lines.

import { isPack, json, send } from "./api.js";
import { chart } from "./chart.js";
import { fill, h } from "./dom.js";
import { isNumeric, parseTable } from "./rows.js";
import { counted, grouped, moment, size } from "./units.js";
import { actionButton, alertBox, nothing, table, titleBar } from "./widgets.js";

/** @import { Dataset, Origin } from "./types.js" */

/** The most of a result, and of an upload, that the page reads. */
const [RESULT_BYTES, UPLOAD_BYTES] = [4 << 20, 16 << 10];
const PAGE_ROWS = 25;
/** A longer field is cut short in the table. */
const FIELD_CHARACTERS = 1000;

/**
 * The text at the start of a dataset, a part at a time.
 * @param {Dataset} dataset
 * @param {number} most
 * @param {AbortSignal} signal
 */
async function start({ id, bytes, parts }, most, signal) {
  if (bytes === 0) return [];
  const headers = { range: `bytes=0-${Math.min(bytes, most) - 1}` };
  const content = await (await send(["datasets", id, "content"], { headers, signal })).arrayBuffer();
  /** @type {{ bytes: number }[]} */
  const list = parts > 1 ? await json(["datasets", id, "parts"], { signal }) : [{ bytes }];
  let end = 0;
  return list.map((part) => new TextDecoder().decode(content.slice(end, (end += part.bytes))));
}

/**
 * A link cannot carry the token, so the browser fetches the bytes first and then saves them.
 * @param {Dataset} dataset
 * @param {HTMLElement} alert
 */
function downloadButton({ id, name, bytes, result }, alert) {
  const { format, compress } = result?.output ?? {};
  const extension = [format === "text" ? "txt" : format, compress].filter(Boolean).map((end) => `.${end}`);
  return actionButton(`Download ${size(bytes)}`, alert, async () => {
    const href = URL.createObjectURL(await (await send(["datasets", id, "content"])).blob());
    h("a", { href, download: name + extension.join("") }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}

/** @param {import("./rows.js").Table} all */
function pagedTable(all) {
  const { columns, rows } = all;
  const numeric = columns.map((_, at) => at > 0 && isNumeric(all, at));
  const [body, place] = [h("div", { className: "result" }), h("small", { className: "grow", role: "status" })];
  const [back, on] = [h("button", { type: "button" }, "Previous"), h("button", { type: "button" }, "Next")];
  const cut = (/** @type {string} */ text) =>
    text.length > FIELD_CHARACTERS ? `${text.slice(0, FIELD_CHARACTERS)}…` : text;
  const show = (/** @type {number} */ first) => {
    if (first < 0 || first >= rows.length) return;
    const shown = rows.slice(first, first + PAGE_ROWS).map((row) => row.map(cut));
    fill(body, table(columns, shown, numeric));
    fill(place, `Rows ${grouped(first + 1)} to ${grouped(first + shown.length)}`);
    [back.onclick, on.onclick] = [() => show(first - PAGE_ROWS), () => show(first + PAGE_ROWS)];
    [back.ariaDisabled, on.ariaDisabled] = [String(first === 0), String(first + PAGE_ROWS >= rows.length)];
  };
  show(0);
  return [body, h("div", { className: "row", hidden: rows.length <= PAGE_ROWS }, place, back, on)];
}

/**
 * @param {Dataset} dataset
 * @param {Origin} origin
 * @param {AbortSignal} signal
 */
async function result(dataset, { rows, columns, output }, signal) {
  if (rows === 0) return { body: [nothing("No rows", "The job succeeded, and wrote nothing.")] };
  if (output.compress) return { body: [nothing("This result is compressed", "Download it to read it.")] };
  const separator = output.separator ?? (output.format === "text" ? "\t" : ",");
  const all = parseTable(await start(dataset, RESULT_BYTES, signal), { ...output, separator }, columns);
  if (all.rows.length >= rows) return { chart: chart(all, false), body: pagedTable(all) };
  const bound = `This page has only the first ${counted(all.rows.length, "row")}. The download has them all.`;
  return { chart: chart(all, true), body: [h("p", { className: "faint" }, bound), ...pagedTable(all)] };
}

/**
 * @param {Dataset} dataset
 * @param {AbortSignal} signal
 */
async function upload(dataset, signal) {
  const [text] = await start(dataset, UPLOAD_BYTES, signal);
  if (!text) return { body: [nothing("This file is empty")] };
  if (text.includes("\0")) return { body: [nothing("This is not plain text", "It may be compressed, or UTF-16.")] };
  const shown = dataset.bytes > UPLOAD_BYTES ? `${text}…` : text;
  return { body: [h("pre", { className: "log", tabIndex: 0 }, shown)] };
}

/**
 * @param {Dataset} dataset
 * @param {AbortSignal} signal
 */
export async function resultCards(dataset, signal) {
  /** @type {{ chart?: HTMLElement | null, body: HTMLElement[] }} */
  const { chart, body } = await (dataset.result ? result(dataset, dataset.result, signal) : upload(dataset, signal));
  const alert = alertBox();
  const heading = h("h2", {}, dataset.result ? `Result: ${counted(dataset.result.rows, "row")}` : "Contents");
  const reuse = !isPack(dataset) && h("a", { href: `#/run/${dataset.id}`, className: "button" }, "Use as input");
  const header = h("header", {}, heading, reuse, downloadButton(dataset, alert));
  return [chart, h("section", { className: "card" }, header, alert, ...body)];
}

/**
 * @param {AbortSignal} signal
 * @param {string} id
 */
export async function datasetView(signal, id) {
  /** @type {Dataset} */
  const dataset = await json(["datasets", id], { signal });
  const job = dataset.result && h("a", { href: `#/jobs/${dataset.result.job}` }, "its job");
  const facts = h("p", { className: "faint" }, `Added ${moment(dataset.created)}`, job && " by ", job);
  return [h("div", {}, titleBar(dataset.name), facts), ...(await resultCards(dataset, signal))];
}
