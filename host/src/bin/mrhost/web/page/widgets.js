// The small parts that several views have.

import { fill, h } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

/** A place for an error, which is hidden while it is empty. */
export const alertBox = () => h("p", { className: "alert", role: "alert" });

/**
 * Does something, and shows why if it fails. Leaving a view is no failure.
 * @param {HTMLElement} alert
 * @param {() => Promise<unknown>} action
 */
export async function attempt(alert, action) {
  fill(alert);
  try {
    await action();
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    if (error.name !== "AbortError") fill(alert, error.message);
  }
}

/**
 * A button that takes no second press while its action runs. It is not disabled, which would drop the focus.
 * @param {string} text
 * @param {HTMLElement} alert
 * @param {() => Promise<unknown>} action
 * @param {{ className?: string, "aria-label"?: string }} [properties]
 */
export function actionButton(text, alert, action, properties = {}) {
  const button = h("button", { type: "button", ...properties }, text);
  button.onclick = () => whileBusy(button, () => attempt(alert, action));
  return button;
}

/**
 * @param {HTMLElement} element
 * @param {() => Promise<unknown>} action
 */
export async function whileBusy(element, action) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  await action().finally(() => (element.ariaBusy = null));
}

/**
 * Buttons of which one is pressed.
 * @param {string} label
 * @param {string[]} choices
 * @param {string} first
 * @param {(choice: string) => void} onChoose
 */
export function toggle(label, choices, first, onChoose) {
  const buttons = choices.map((choice) => h("button", { type: "button", onclick: () => press(choice) }, choice));
  const mark = (/** @type {string} */ chosen) =>
    buttons.forEach((button, at) => (button.ariaPressed = String(choices[at] === chosen)));
  const press = (/** @type {string} */ chosen) => {
    mark(chosen);
    onChoose(chosen);
  };
  mark(first);
  return h("div", { className: "toggle", role: "group", "aria-label": label }, ...buttons);
}

let fields = 0;

/**
 * A control under its label.
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [help]
 */
export function field(label, control, help) {
  control.id = `field-${++fields}`;
  if (help) control.setAttribute("aria-describedby", `help-${fields}`);
  const described = help && h("small", { id: `help-${fields}` }, help);
  return h("div", { className: "field" }, h("label", { htmlFor: control.id }, label), control, described || null);
}

/**
 * A view's title, with what can be done there.
 * @param {Child} title
 * @param {Child[]} rest
 */
export const titleBar = (title, ...rest) =>
  h("header", { className: "title" }, h("h1", { tabIndex: -1 }, title), ...rest);

/**
 * What stands in the place of an empty list.
 * @param {string} title
 * @param {Child[]} advice
 */
export const nothing = (title, ...advice) =>
  h("div", { className: "nothing" }, h("strong", {}, title), h("p", {}, ...advice));

/**
 * A table that scrolls sideways if it must.
 * @param {string[]} columns
 * @param {Child[][]} rows
 * @param {boolean[]} [numeric] Which columns are set to the right.
 */
export function table(columns, rows, numeric = []) {
  const style = (/** @type {number} */ at) => ({ className: numeric[at] ? "number" : "" });
  const head = h("tr", {}, ...columns.map((name, at) => h("th", { scope: "col", ...style(at) }, name)));
  const body = rows.map((row) => h("tr", {}, ...columns.map((_, at) => h("td", style(at), row[at]))));
  return h("div", { className: "scroll" }, h("table", {}, h("thead", {}, head), h("tbody", {}, ...body)));
}
