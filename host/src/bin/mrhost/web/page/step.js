// One job of a chain in the form: which it is, and a control for each of its parameters.

import { fill, h } from "./dom.js";
import { field } from "./widgets.js";

/** @import { Bundled, Parameter, Plugin, Stored } from "./types.js" */

/**
 * @param {string} value
 * @param {string} [text]
 */
export const option = (value, text = value) => h("option", { value }, text);

/**
 * A control whose empty value leaves the parameter at its default.
 * @param {Parameter} parameter
 * @param {Stored[]} datasets
 */
function control({ kind, choices, required, default: usual }, datasets) {
  if (kind === "text" || kind === "integer") {
    const digits = kind === "integer" && { pattern: "\\s*[+\\-]?\\d+\\s*", title: "A whole number" };
    return h("input", { required, placeholder: usual ?? "", spellcheck: false, autocomplete: "off", ...digits });
  }
  const values = kind === "boolean" ? ["true", "false"] : choices;
  const options =
    kind === "file"
      ? datasets.map(({ id, name }) => option(id, name))
      : values.filter((value) => value !== usual).map((value) => option(value));
  const unset = option("", kind !== "file" && usual !== null ? usual : required ? "Choose…" : "None");
  return h("select", { required, "data-kind": kind }, unset, ...options);
}

/**
 * @param {string} label
 * @param {{ bundled: Bundled[], plugins: Plugin[], datasets: Stored[] }} stock
 * @param {string} first The id or name of the job that is chosen at first.
 */
export function step(label, { bundled, plugins, datasets }, first) {
  const own = plugins.filter((plugin) => plugin.description.mapper);
  const jobs = [...own, ...bundled.map((job) => ({ ...job, id: job.name }))];
  const options = jobs.map(({ id, name }) => option(id, name));
  const groups = [
    own.length > 0 && h("optgroup", { label: "Your plugins" }, ...options.slice(0, own.length)),
    h("optgroup", { label: "Bundled" }, ...options.slice(own.length)),
  ];
  const choice = h("select", { value: jobs.some(({ id }) => id === first) ? first : jobs[0].id }, ...groups);
  const [help, fields] = [h("p", { className: "help" }), h("div", { className: "fields" })];
  /** @type {[Parameter, HTMLInputElement | HTMLSelectElement][]} */
  let controls = [];
  const draw = () => {
    const { description } = jobs[choice.selectedIndex];
    controls = description.parameters.map((parameter) => [parameter, control(parameter, datasets)]);
    fill(help, description.help.trim());
    fill(fields, ...controls.map(([{ name, help }, element]) => field(name, element, help)));
  };
  choice.onchange = draw;
  draw();
  const value = () => {
    const given = controls.filter(([, element]) => element.value !== "");
    const params = given.map(([{ name, kind }, { value }]) => [name, kind === "file" ? { dataset: value } : value]);
    return { job: choice.value, params: Object.fromEntries(params) };
  };
  const chooser = h("div", { className: "fields" }, field(label, choice));
  return { element: h("div", { className: "stack" }, chooser, help, fields), choice, value };
}
