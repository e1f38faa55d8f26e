// A list that the server gives a page at a time, newest first.

import { json, remove } from "./api.js";
import { fill, h } from "./dom.js";
import { actionButton, alertBox, attempt, table } from "./widgets.js";

/** @typedef {import("./dom.js").Child} Child */

const PAGE_ITEMS = 25;

/**
 * A table of a route's items, each of which can be deleted.
 * @template {{ id: string, name: string }} Item
 * @param {object} list
 * @param {string} list.route
 * @param {string[]} list.columns
 * @param {(item: Item) => Child[]} list.row
 * @param {Child} list.empty
 * @param {(item: Item) => string} list.question What is asked before an item is deleted.
 * @param {AbortSignal} signal
 */
export async function pagedList({ route, columns, row, empty, question }, signal) {
  const [alert, body] = [alertBox(), h("div", {})];
  /** The `after` of each page up to the one that is shown. @type {string[]} */
  const cursors = [];
  /** @type {import("./types.js").Page<Item>} */
  let page = { items: [], next: null };
  let drawn = "";

  const turn = (/** @type {() => unknown} */ move) => async () => {
    if (move()) await load();
  };
  const newer = actionButton(
    "Newer",
    alert,
    turn(() => cursors.pop()),
  );
  const older = actionButton(
    "Older",
    alert,
    turn(() => page.next && cursors.push(page.next)),
  );
  const pager = h("div", { className: "row" }, newer, older);
  const element = h("section", { className: "card", tabIndex: -1 }, alert, body, pager);

  /** @param {Item} item */
  function deleteButton(item) {
    const action = async () => {
      if (!confirm(question(item))) return;
      await remove([route, item.id]);
      await load();
      element.focus();
    };
    return actionButton("Delete", alert, action, { className: "plain danger", "aria-label": `Delete ${item.name}` });
  }

  /** @returns {Promise<void>} */
  async function load() {
    const after = cursors.at(-1);
    page = await json([route], { query: { limit: PAGE_ITEMS, ...(after && { after }) }, signal });
    if (page.items.length === 0 && cursors.pop()) return load();
    pager.hidden = !after && !page.next;
    [newer.ariaDisabled, older.ariaDisabled] = [String(!after), String(!page.next)];
    const rows = page.items.map((item) => [...row(item), deleteButton(item)]);
    const fresh = rows.length > 0 ? table([...columns, ""], rows, [...columns.map(() => false), true]) : empty;
    // Drawing it again would drop the focus.
    const look = `${page.items.map((item) => item.id)} ${fresh instanceof Node && fresh.textContent}`;
    if (look !== drawn) fill(body, fresh);
    drawn = look;
  }

  await load();
  return { element, items: () => page.items, reload: () => attempt(alert, load) };
}
