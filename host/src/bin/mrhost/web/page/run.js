// The form that submits a job.

import { isPack, json } from "./api.js";
import { fill, h } from "./dom.js";
import { option, step } from "./step.js";
import { moment, size } from "./units.js";
import { isUploading, uploadBox } from "./upload.js";
import { alertBox, attempt, field, titleBar, whileBusy } from "./widgets.js";

/** @import { Stored } from "./types.js" */

/** The most datasets, and the most plugins, that the form offers. */
const MAX_CHOICES = 1000;

/** The forms that this tab has submitted, as they were left, by the id of the job. @type {Map<string, () => Node[]>} */
export const submitted = new Map();

/**
 * A box for each dataset. They are read in the order in which they are ticked, which matters to a join.
 * @param {Stored[]} datasets
 * @param {string} first The id of one that is ticked at first.
 */
function inputPicker(datasets, first) {
  /** Each ticked dataset's id, and where its place is shown. @type {Map<string, HTMLElement>} */
  const ticked = new Map();
  const element = h("div", { className: "choices", role: "group", "aria-label": "Input" });
  const add = (/** @type {Stored} */ { id, name, bytes, created }, /** @type {boolean} */ checked) => {
    const [box, place] = [h("input", { type: "checkbox", value: id, checked }), h("small", {})];
    const update = () => {
      if (box.checked) ticked.set(id, place);
      else ticked.delete(id);
      fill(place);
      [...ticked.values()].forEach((shown, at) => fill(shown, ticked.size > 1 && `input ${at + 1}`));
    };
    box.onchange = update;
    update();
    const facts = h("small", {}, `${size(bytes)} · ${moment(created)}`);
    element.prepend(h("label", {}, box, h("span", { className: "grow" }, name), place, facts));
  };
  datasets.toReversed().forEach((dataset) => add(dataset, dataset.id === first));
  return { element, add, value: () => [...ticked.keys()] };
}

/**
 * @param {Parameters<typeof step>[1]} stock
 * @param {string} first
 */
function chain(stock, first) {
  const steps = [step("Job", stock, first)];
  const list = h("div", { className: "stack steps" }, steps[0].element);
  const fewer = h("button", { type: "button", className: "plain danger", hidden: true }, "Remove the last job");
  const more = h("button", { type: "button", className: "plain" }, "Then another job…");
  more.onclick = () => {
    const next = step("Then", stock, "top");
    steps.push(next);
    list.append(next.element);
    fewer.hidden = false;
    next.choice.focus();
  };
  fewer.onclick = () => {
    steps.pop()?.element.remove();
    fewer.hidden = steps.length === 1;
    more.focus();
  };
  const value = () => ({ ...steps[0].value(), then: steps.slice(1).map((later) => later.value()) });
  return { element: h("section", { className: "card" }, list, h("div", { className: "row" }, more, fewer)), value };
}

function options() {
  const format = h(
    "select",
    {},
    option("text", "Text, with tabs"),
    option("csv", "CSV"),
    option("jsonl", "JSON Lines"),
  );
  const encoding = h("input", { placeholder: "utf-8", spellcheck: false });
  const skip = h("input", { type: "number", min: "0", max: String(Number.MAX_SAFE_INTEGER), placeholder: "0" });
  const fields = [
    field("Result's format", format, "CSV is for spreadsheets."),
    field("Input's encoding", encoding, "As --encoding: gbk, latin1, utf-16…"),
    field("Bad records to skip", skip, "As --skip-bad. One more fails the job."),
  ];
  const value = () => ({
    reading: { encoding: encoding.value.trim() || null, skip_bad: Number(skip.value) },
    output: { format: format.value },
  });
  const body = h("div", { className: "fields" }, ...fields);
  return { element: h("details", { className: "card" }, h("summary", {}, "Options"), body), value };
}

/**
 * @param {AbortSignal} signal
 * @param {string} id That of a plugin to run, of a dataset to read, or of a job whose form is wanted again.
 */
export async function runView(signal, id) {
  const earlier = submitted.get(id);
  if (earlier) return earlier();
  const newest = async (/** @type {string} */ route) =>
    (await json([route], { query: { limit: MAX_CHOICES }, signal })).items;
  const [bundled, plugins, datasets] = await Promise.all([
    json(["bundled"], { signal }),
    newest("plugins"),
    newest("datasets").then((all) => all.filter((/** @type {Stored} */ dataset) => !isPack(dataset))),
  ]);
  const isOwn = (/** @type {Stored} */ item) => item.id === id;
  if (id && !plugins.some(isOwn) && !datasets.some(isOwn)) datasets.push(await json(["datasets", id], { signal }));
  const jobs = chain({ bundled, plugins, datasets }, plugins.some(isOwn) ? id : "wordcount");
  const [inputs, settings] = [inputPicker(datasets, id), options()];
  const upload = h("div", {});
  const onStored = (/** @type {Stored} */ dataset) => {
    datasets.unshift(dataset);
    inputs.add(dataset, true);
    for (const files of form.querySelectorAll("[data-kind=file]")) files.append(option(dataset.id, dataset.name));
  };
  const [alert, button] = [alertBox(), h("button", { className: "primary" }, "Run")];
  const input = h("section", { className: "card" }, h("h2", {}, "Input"), inputs.element, upload);
  const form = h("form", { className: "stack" }, input, jobs.element, settings.element, alert, h("div", {}, button));

  // An upload is ticked as an input, which one that turns out to be a parameter's file should not be.
  jobs.element.onchange = ({ target }) => {
    if (!(target instanceof HTMLSelectElement) || target.dataset.kind !== "file") return;
    for (const box of inputs.element.querySelectorAll("input"))
      if (box.checked && box.value === target.value) box.click();
  };

  // Pressing the button again after a lost answer must not start a second job.
  let last = { body: "", key: "" };
  const submit = async () => {
    // The job would quietly run on only some of the inputs.
    if (isUploading()) throw new Error("Wait for the uploads to finish, or cancel them.");
    if (inputs.value().length === 0) throw new Error("Upload or tick at least one input.");
    const body = JSON.stringify({ ...jobs.value(), inputs: inputs.value(), ...settings.value() });
    if (body !== last.body) last = { body, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    const headers = { "content-type": "application/json", "idempotency-key": last.key };
    const job = await json(["jobs"], { method: "POST", headers, body });
    last.body = "";
    submitted.delete(id);
    submitted.set((id = job.id), show);
    location.hash = `#/jobs/${id}`;
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    whileBusy(button, () => attempt(alert, submit));
  };
  const show = () => {
    fill(upload, uploadBox("datasets", "Upload data", onStored));
    return [titleBar("Run a job"), form];
  };
  return show();
}
