// A key and a number, as bars or as a line.

import { fill, h, svg } from "./dom.js";
import { isNumeric } from "./rows.js";
import { grouped } from "./units.js";
import { toggle } from "./widgets.js";

/** @typedef {{ key: string, text: string, value: number }} Point */

const MAX_BARS = 20;
/** A line of more points has no dot on each. */
const MAX_DOTS = 120;
const LINE = { width: 920, height: 320, left: 64, right: 36, top: 12, bottom: 30 };

/** @param {Point[]} points */
function bars(points) {
  const shown = points.length > MAX_BARS ? points.toSorted((a, b) => b.value - a.value).slice(0, MAX_BARS) : points;
  const values = shown.map((point) => point.value);
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const percent = (/** @type {number} */ length) => `${(length / (high - low || 1)) * 100}%`;
  const row = (/** @type {Point} */ { key, text, value }) => {
    const bar = svg("rect", { x: percent(Math.min(value, 0) - low), width: percent(Math.abs(value)), rx: 3 });
    return h("li", {}, h("span", { title: key }, key), svg("svg", { "aria-hidden": "true" }, bar), h("b", {}, text));
  };
  const caption = `The ${MAX_BARS} largest of ${grouped(points.length)}.`;
  return [h("ol", { className: "bars" }, ...shown.map(row)), shown !== points && h("figcaption", {}, caption)];
}

/**
 * About five round numbers that span a range.
 * @param {number} low
 * @param {number} high
 */
function ticks(low, high) {
  const rough = (Math.max(high - low, Math.abs(high) * 1e-9) || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(Math.ceil(high / step) - first, 1) + 1 }, (_, at) => (first + at) * step);
}

/**
 * @param {Point[]} points
 * @param {string} title
 */
function line(points, title) {
  const { width, height, left, right, top, bottom } = LINE;
  const extreme = (/** @type {typeof Math.min} */ pick) => points.reduce((a, b) => pick(a, b.value), points[0].value);
  const marks = ticks(extreme(Math.min), extreme(Math.max));
  const [low, high] = [marks[0], marks[marks.length - 1]];
  const x = (/** @type {number} */ at) => left + ((width - left - right) * at) / Math.max(points.length - 1, 1);
  const y = (/** @type {number} */ value) => top + ((height - top - bottom) * (high - value)) / (high - low);
  const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 6 });
  const grid = marks.flatMap((mark) => [
    svg("line", { x1: left, x2: width - right, y1: y(mark), y2: y(mark) }),
    svg("text", { x: left - 8, y: y(mark) + 4, "text-anchor": "end" }, short.format(mark)),
  ]);
  const every = Math.ceil(points.length / 8);
  const label = (/** @type {Point} */ { key }, /** @type {number} */ at) =>
    svg("text", { x: x(at * every), y: height - 8, "text-anchor": "middle" }, key.replace(/^(.{11}).{2,}/su, "$1…"));
  const dot = (/** @type {Point} */ { key, text, value }, /** @type {number} */ at) =>
    svg("circle", { cx: x(at), cy: y(value), r: 3.5 }, svg("title", {}, `${key}: ${text}`));
  const path = points.map((point, at) => `${x(at).toFixed(1)},${y(point.value).toFixed(1)}`).join(" ");
  return svg(
    "svg",
    { class: "line", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
    ...grid,
    ...points.filter((_, at) => at % every === 0).map(label),
    svg("polyline", { points: path }),
    ...(points.length <= MAX_DOTS ? points.map(dot) : []),
  );
}

/**
 * A chart of a table, unless it has no number after a key.
 * @param {import("./rows.js").Table} table
 * @param {boolean} partial Whether the result has more rows than these.
 */
export function chart(table, partial) {
  const { columns, rows } = table;
  let keys = columns.length;
  while (keys > 1 && isNumeric(table, keys - 1)) keys--;
  if (keys === columns.length) return null;
  // A number may be part of the key, as a year is, and then the columns before it repeat.
  const repeats = () => new Set(rows.map((row) => row.slice(0, keys).join("\t"))).size < rows.length;
  while (keys < columns.length - 1 && repeats()) keys++;
  const numbered = keys === 1 && isNumeric(table, 0);
  const collator = new Intl.Collator("en", { numeric: true });
  const byKey = (/** @type {Point} */ a, /** @type {Point} */ b) =>
    numbered ? Number(a.key) - Number(b.key) : collator.compare(a.key, b.key);

  // Dates and numbers have an order of their own, which a line shows.
  let kind =
    rows.length > 2 && keys === 1 && (numbered || rows.every((row) => /^\d{4}[-/]\d/.test(row[0]))) ? "Line" : "Bars";
  const figure = h("figure", {});
  const choices = columns.slice(keys).map((name) => h("option", {}, name));
  const number = h("select", { "aria-label": "Column to chart", hidden: choices.length < 2 }, ...choices);
  const heading = h("h2", {});
  const draw = () => {
    const column = keys + number.selectedIndex;
    const points = rows
      .filter((row) => row[column])
      .map((row) => ({ key: row.slice(0, keys).join(" · "), text: row[column], value: Number(row[column]) }));
    const title = `${columns[column]} by ${columns.slice(0, keys).join(" and ")}`;
    fill(heading, title, partial && `, in the first ${grouped(rows.length)} rows only`);
    fill(figure, ...(kind === "Line" ? [line(points.toSorted(byKey), title)] : bars(points)));
  };
  number.onchange = draw;
  draw();
  const kinds = toggle("Kind of chart", ["Bars", "Line"], kind, (chosen) => {
    kind = chosen;
    draw();
  });
  return h("section", { className: "card chart" }, h("header", {}, heading, number, kinds), figure);
}
