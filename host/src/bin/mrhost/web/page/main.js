// Signing in, the frame around the views, and the choice of a view by the URL's fragment.

import { account, hasToken, json, setToken } from "./api.js";
import { fill, h } from "./dom.js";
import { jobView } from "./job.js";
import { datasetsView, jobsView, pluginsView } from "./lists.js";
import { datasetView } from "./result.js";
import { runView } from "./run.js";
import { size } from "./units.js";
import { alertBox, attempt, field, titleBar, whileBusy } from "./widgets.js";

/**
 * A view stops what it is doing when `signal` aborts. `id` is what follows its name in the fragment.
 * @typedef {(signal: AbortSignal, id: string) => Promise<import("./dom.js").Child[]>} View
 */

/** Each section's name in the fragment, its title, its view, and its view of one item. @type {[string, string, View, View][]} */
const SECTIONS = [
  ["run", "Run", runView, runView],
  ["jobs", "Jobs", jobsView, jobView],
  ["data", "Data", datasetsView, datasetView],
  ["plugins", "Plugins", pluginsView, pluginsView],
];

const main = h("main", {});
const who = h("span", { className: "faint" });
const links = SECTIONS.map(([name, title]) => h("a", { href: `#/${name}` }, title));
let leaving = new AbortController();

const brand = () => h("span", { className: "brand" }, h("img", { src: "web/icon.svg", alt: "", width: 26 }), "mrhost");

async function showView() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [, name, id = ""] = location.hash.split("/");
  const section = SECTIONS.find(([known]) => known === name) ?? SECTIONS[0];
  const [, title, all, one] = section;
  links.forEach((link, at) => (link.ariaCurrent = SECTIONS[at] === section ? "page" : null));
  document.title = `${title} · mrhost`;
  const alert = alertBox();
  /** @type {import("./dom.js").Child[]} */
  let children = [titleBar(title), alert];
  await attempt(alert, async () => (children = await (id ? one : all)(signal, id)));
  if (signal.aborted) return;
  fill(main, ...children);
  main.querySelector("h1")?.focus();
}

async function showTenant() {
  /** @type {import("./types.js").Tenant} */
  const tenant = await json(["tenant"]);
  fill(who, h("b", {}, tenant.name), ` · ${size(tenant.stored_bytes)} of ${size(tenant.quotas.stored)}`);
}

/** Loading the page afresh leaves nothing of one tenant's for the next. */
function signOut() {
  setToken(null);
  location.reload();
}

function showFrame() {
  const out = h("button", { type: "button", className: "plain", onclick: signOut }, "Sign out");
  const nav = h("nav", { "aria-label": "Sections" }, ...links);
  fill(document.body, h("header", { className: "bar" }, h("div", {}, brand(), nav, who, out)), main);
  // If this fails, the view's own requests fail too, and say why.
  account.addEventListener("change", () => showTenant().catch(() => {}));
  account.addEventListener("refused", signOut);
  account.dispatchEvent(new Event("change"));
  window.onhashchange = showView;
  showView();
}

function showSignIn() {
  const token = h("input", { type: "password", required: true, autocomplete: "off", spellcheck: false });
  const [alert, button] = [alertBox(), h("button", { className: "primary" }, "Sign in")];
  const help = "The server's operator gives you one. It is kept until you close this tab.";
  const form = h("form", { className: "card" }, h("h1", {}, brand()), field("Token", token, help), alert, button);
  const signIn = async () => {
    if (!/^[!-~]+$/.test(token.value.trim())) throw new Error("A token has only ASCII letters, digits and signs.");
    setToken(token.value.trim());
    await showTenant().catch((error) => {
      setToken(null);
      throw error;
    });
    showFrame();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    whileBusy(button, () => attempt(alert, signIn));
  };
  fill(document.body, h("main", { className: "sign-in" }, form));
  token.focus();
}

if (hasToken()) showFrame();
else showSignIn();
