// Requests to the server. The token lasts as long as the tab, and goes only in a header.

/**
 * @typedef {object} Options
 * @property {string} [method]
 * @property {Record<string, string | number>} [query]
 * @property {Record<string, string>} [headers]
 * @property {string} [body]
 * @property {AbortSignal} [signal]
 */

const UNREACHABLE = "The server cannot be reached. Check the connection, and try again.";
const MAX_TRIES = 4;

/** It sends `change` when the tenant's stored bytes may have changed, and `refused` when the token has stopped working. */
export const account = new EventTarget();

export const hasToken = () => sessionStorage.getItem("token") !== null;

/** @param {string | null} token */
export const setToken = (token) =>
  token ? sessionStorage.setItem("token", token) : sessionStorage.removeItem("token");

const authorization = () => `Bearer ${sessionStorage.getItem("token")}`;

/**
 * Relative to the page, which a proxy may serve under a path.
 * @param {string[]} route
 * @param {Record<string, string | number>} query
 */
function url(route, query) {
  const search = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, String(value)]));
  return `v1/${route.map(encodeURIComponent).join("/")}${search.size > 0 ? `?${search}` : ""}`;
}

/**
 * Whether it holds many files that `mrhost run --server` has run together, which make no sense as one input.
 * @param {import("./types.js").Stored} dataset
 */
export const isPack = ({ name }) => name.startsWith(".pack of ");

/** A failure that may pass by itself. */
export class Passing extends Error {}

/**
 * @param {number} status
 * @param {{ message?: string } | null} failure
 */
function refusal(status, failure) {
  if (status === 401) account.dispatchEvent(new Event("refused"));
  const message = status === 401 ? "The server does not know this token." : failure?.message;
  return new (status === 429 || status > 501 ? Passing : Error)(
    message ?? `The server answered with status ${status}.`,
  );
}

/** @param {number} seconds */
export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

/**
 * A successful answer. The server has done nothing about a request that it asks to see again.
 * @param {string[]} route
 * @param {Options} [options]
 */
export async function send(route, { query = {}, headers, ...rest } = {}) {
  for (let tries = 1; ; tries++) {
    const init = { ...rest, headers: { ...headers, authorization: authorization() } };
    const response = await fetch(url(route, query), { ...init, cache: "no-store", redirect: "error" }).catch(() => {
      rest.signal?.throwIfAborted();
      throw new Passing(UNREACHABLE);
    });
    if (response.ok) return response;
    if (response.status !== 429 || tries === MAX_TRIES) {
      throw refusal(response.status, await response.json().catch(() => null));
    }
    await pause(Math.min(Number(response.headers.get("retry-after")) || 1, 5));
  }
}

/**
 * @param {string[]} route
 * @param {Options} [options]
 */
export const json = async (route, options) => (await send(route, options)).json();

/** @param {string[]} route */
export async function remove(route) {
  await send(route, { method: "DELETE" });
  account.dispatchEvent(new Event("change"));
}

/**
 * Sends a file, which `fetch` cannot do with progress.
 * @param {string} shelf
 * @param {File} file
 * @param {(bytes: number) => void} onProgress
 * @param {AbortSignal} signal
 * @returns {Promise<import("./types.js").Stored>}
 */
export function upload(shelf, file, onProgress, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open("POST", url([shelf], { name: file.name }));
    request.setRequestHeader("authorization", authorization());
    request.setRequestHeader("content-type", "application/octet-stream");
    request.responseType = "json";
    request.upload.onprogress = (event) => onProgress(event.loaded);
    request.onerror = () => reject(new Error("The upload broke off. Your storage may be full, or the server down."));
    request.onabort = () => reject(signal.reason);
    request.onload = () => {
      if (request.status >= 300) return reject(refusal(request.status, request.response));
      account.dispatchEvent(new Event("change"));
      resolve(request.response);
    };
    signal.onabort = () => request.abort();
    request.send(file);
  });
}
