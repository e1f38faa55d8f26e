// Choosing or dropping files, and watching them go up.

import { json, upload } from "./api.js";
import { fill, h } from "./dom.js";
import { size } from "./units.js";
import { alertBox, attempt } from "./widgets.js";

/** Uploads go on when their view is left, and stay in sight when it is opened again. */
const underWay = { datasets: h("div", { className: "stack" }), plugins: h("div", { className: "stack" }) };
/** What the latest view does with each new upload. @type {Record<string, (stored: import("./types.js").Stored) => unknown>} */
const listeners = {};
/** Files go up one at a time. */
let queue = Promise.resolve();
let unfinished = 0;

export const isUploading = () => unfinished > 0;

window.addEventListener("beforeunload", (event) => isUploading() && event.preventDefault());

/**
 * @param {keyof typeof underWay} shelf
 * @param {File} file
 */
function enqueue(shelf, file) {
  const [bar, status, alert] = [
    h("progress", { max: file.size || 1, value: 0 }),
    h("small", {}, "waiting"),
    alertBox(),
  ];
  const stopping = new AbortController();
  const stop = h("button", { type: "button", className: "plain" }, "Cancel");
  const head = h("div", { className: "row" }, h("span", { className: "grow" }, file.name), status, stop);
  const row = h("div", {}, head, bar, alert);
  bar.ariaLabel = `Uploading ${file.name}`;
  stop.onclick = () => {
    stopping.abort();
    row.remove();
  };
  const onProgress = (/** @type {number} */ bytes) => {
    bar.value = bytes;
    const last = shelf === "plugins" ? "compiling" : "storing";
    fill(status, bytes < file.size ? `${size(bytes)} of ${size(file.size)}` : last);
  };
  const send = async () => {
    // A browser shows no answer that comes before it has sent everything, so this cannot be left to the server.
    /** @type {import("./types.js").Tenant} */
    const { quotas } = await json(["tenant"], { signal: stopping.signal });
    const most = Math.min(quotas.upload, quotas.stored);
    if (file.size > most) throw new Error(`An upload may have at most ${size(most)}.`);
    const stored = await upload(shelf, file, onProgress, stopping.signal);
    row.remove();
    listeners[shelf](stored);
  };
  underWay[shelf].append(row);
  unfinished++;
  queue = queue.then(async () => {
    await attempt(alert, send);
    unfinished--;
    // A row that is still in sight has failed.
    bar.remove();
    fill(status, "not uploaded");
    fill(stop, "Dismiss");
  });
}

/**
 * @param {keyof typeof underWay} shelf
 * @param {string} label
 * @param {(stored: import("./types.js").Stored) => unknown} onStored
 */
export function uploadBox(shelf, label, onStored) {
  listeners[shelf] = onStored;
  const picker = h("input", { type: "file", multiple: true, hidden: true, accept: shelf === "plugins" ? ".wasm" : "" });
  const button = h("button", { type: "button", onclick: () => picker.click() }, label);
  const zone = h("div", { className: "drop" }, picker, button, "or drop files here");
  const take = (/** @type {FileList | null | undefined} */ files) =>
    Array.from(files ?? []).forEach((file) => enqueue(shelf, file));
  picker.onchange = () => {
    take(picker.files);
    picker.value = "";
  };
  zone.ondragover = (event) => {
    event.preventDefault();
    zone.classList.add("over");
  };
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    take(event.dataTransfer?.files);
  };
  return h("div", { className: "stack" }, zone, underWay[shelf]);
}
