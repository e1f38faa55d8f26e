// Exceptions as text that points at the author's own code, not at the bundle.

import { originalPositionFor, sourceContentFor, TraceMap } from "@jridgewell/trace-mapping";

const MAX_FRAMES = 12;

/** @type {TraceMap | undefined} */
let map;

/**
 * The frames outside the SDK, innermost first.
 * @param {unknown} error
 */
function frames(error) {
  const known = (map ??= new TraceMap(MRHOST_SOURCE_MAP));
  // ComponentizeJS calls the bundle source.js.
  const stack = error instanceof Error ? `${error.stack}` : "";
  return Array.from(stack.matchAll(/@.*source\.js:(\d+):(\d+)$/gm)).flatMap(([, at, column]) => {
    const { source, line } = originalPositionFor(known, { line: Number(at), column: Number(column) - 1 });
    return source === null || source.startsWith(".mrhost/") ? [] : [{ source, line }];
  });
}

/**
 * One line, with the innermost place in the author's code. That comes first, since the host cuts a long reason short.
 * @param {unknown} error
 */
export function brief(error) {
  const own = frames(error).find(({ source }) => !source.includes("node_modules/"));
  return `${own ? `${own.source}:${own.line}: ` : ""}${error}`.toWellFormed();
}

/**
 * The message, then each frame with its source.
 * @param {unknown} error
 */
export function full(error) {
  const all = frames(error);
  const shown = all.length > MAX_FRAMES ? [...all.slice(0, MAX_FRAMES / 2), ...all.slice(-MAX_FRAMES / 2)] : all;
  const lines = shown.map(({ source, line }) => {
    const text = map && sourceContentFor(map, source)?.split("\n")[line - 1];
    return `at ${source}:${line}: ${text?.trim().slice(0, 200)}`;
  });
  return [String(error), ...lines].join("\n");
}
