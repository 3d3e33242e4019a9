// Age and watermark lag over time. The pointer or the arrow keys pick a moment to read out.

import { drawChart, timeScale } from "./chart.js";
import { h, patch } from "./dom.js";
import { count, dateTime, duration, percent } from "./format.js";
import { currentQuery, linkWith } from "./links.js";
import { momentAt } from "./moments.js";
import { choice, following, panel } from "./widgets.js";

/** @import { Chart, Plot } from "./chart.js" */
/** @import { Moment } from "./moments.js" */
/** @import { Table } from "./table.js" */
/** @import { Point, Series } from "./types.js" */

const WINDOWS = ["15m", "1h", "6h", "24h", "7d", "30d"];
const DEFAULT_WINDOW = "24h";

/**
 * @param {string} label
 * @param {string} tone
 * @param {number | null} ms
 */
function limit(label, tone, ms) {
  return ms === null ? [] : [{ label, tone, ms }];
}

/**
 * @param {Series} series
 * @param {number} width
 * @returns {Chart}
 */
function chartOf({ points, limits, breaches, compactions, to }, width) {
  /** @type {Plot} */
  const age = {
    title: "Age",
    tone: "age",
    values: points.map((point) => point["age-ms"]),
    limits: [
      ...limit("stale after", "stale", limits["stale-after-ms"]),
      ...limit("late after", "late", limits["warn-after-ms"]),
    ],
  };
  /** @type {Plot} */
  const lag = {
    title: "Watermark lag",
    tone: "lag",
    values: points.map((point) => point["lag-ms"]),
    limits: limit("stale after", "stale", limits["max-watermark-lag-ms"]),
  };
  return {
    width,
    times: points.map((point) => Date.parse(point.time)),
    plots: lag.values.some((value) => value !== null) ? [age, lag] : [age],
    breaches: breaches.map((breach) => [
      Date.parse(breach["started-at"]),
      Date.parse(breach["ended-at"] ?? to),
    ]),
    compactions: compactions.map(Date.parse),
  };
}

/**
 * @param {Point[]} points
 * @param {Moment} moment
 */
function describe(points, { index, point }) {
  const { time, "age-ms": ageMs, "lag-ms": lagMs, "snapshot-id": id } = point;
  const prefix = points[index + 1]?.time === time ? "Just before " : "";
  const parts = [
    ageMs === null ? "no data" : `age ${duration(ageMs)}`,
    lagMs !== null && `lag ${duration(lagMs)}`,
    id && `snapshot ${id}`,
  ];
  return `${prefix}${dateTime(time)} UTC: ${parts.filter(Boolean).join(", ")}`;
}

/** @param {Series} series */
function summarize({ "fresh-share": share, "breach-count": breachCount, breaches }) {
  const stale = ["never stale", "stale once"][breachCount] ?? `stale ${count(breachCount)} times`;
  const cut =
    breachCount > breaches.length ? ` The last ${count(breaches.length)} are marked.` : "";
  return share === null ? "" : `Fresh ${percent(share)} of the time, and ${stale}.${cut}`;
}

export function windowChoices() {
  const chosen = currentQuery().window ?? DEFAULT_WINDOW;
  return WINDOWS.map((window) =>
    choice(
      linkWith({ window: window === DEFAULT_WINDOW ? null : window }),
      window === chosen,
      window,
    ),
  );
}

/**
 * @param {string} key
 * @param {number} index
 * @param {number} last
 */
function indexAfterKey(key, index, last) {
  /** @type {Record<string, number | undefined>} */
  const moves = { ArrowLeft: -1, ArrowRight: 1, PageDown: -10, PageUp: 10, Home: -last, End: last };
  const move = moves[key];
  return move === undefined ? undefined : Math.min(Math.max(index + move, 0), last);
}

/**
 * The chart as a slider over its points, which is how a screen reader meets it.
 * @param {(reading: string | undefined) => void} onPick
 */
function chartSlider(onPick) {
  const label = "Age and watermark lag over time";
  const element = h("div", { class: "chart", role: "slider", tabindex: 0, "aria-label": label });
  /** @type {{ chart: Chart, points: Point[] } | undefined} */
  let shown;
  /** @type {Moment | undefined} */
  let cursor;
  /** @param {Moment} [moment] */
  const pick = (moment) => {
    if (shown) {
      const { chart, points } = shown;
      const last = points.length - 1;
      cursor = moment;
      const { index, point } = moment ?? { index: last, point: points[last] };
      const values = [point["age-ms"], point["lag-ms"]];
      patch(element, drawChart(chart, moment && { time: Date.parse(point.time), values }));
      element.ariaValueMax = String(last);
      element.ariaValueNow = String(index);
      element.ariaValueText = describe(points, { index, point });
      onPick(moment && element.ariaValueText);
    }
  };
  const momentUnder = (/** @type {number} */ x) =>
    shown && momentAt(shown.points, shown.chart.times.map(timeScale(shown.chart)), x);
  // A tap brings no movement.
  for (const type of /** @type {const} */ (["pointermove", "pointerdown"])) {
    element.addEventListener(type, ({ clientX }) => {
      pick(momentUnder(clientX - element.getBoundingClientRect().left));
    });
  }
  element.addEventListener("keydown", (event) => {
    const last = (shown?.points.length ?? 1) - 1;
    const index = indexAfterKey(event.key, cursor?.index ?? last, last);
    if (shown && index !== undefined) {
      event.preventDefault();
      pick({ index, point: shown.points[index] });
    }
  });
  // After a click the reading stays, so that its snapshot id can be selected.
  element.addEventListener("pointerleave", () => element === document.activeElement || pick());
  /** @type {(chart: Chart, points: Point[]) => void} */
  const show = (chart, points) => {
    shown = { chart, points };
    // A new sample has other points, and the cursor keeps to its time.
    const point = cursor && points[cursor.index];
    if (cursor && point?.time === cursor.point.time) {
      pick({ index: cursor.index, point });
    } else {
      pick(cursor && momentUnder(timeScale(chart)(Date.parse(cursor.point.time))));
    }
  };
  return { element, show };
}

/** @param {Table} table */
export function chartPanel({ series, visit }) {
  const windows = h("nav", { class: "choices", "aria-label": "Window" });
  const reading = h("span", { class: "reading" });
  const slider = chartSlider((picked) =>
    patch(reading, picked ?? (series.value && summarize(series.value))),
  );
  const legend = h(
    "p",
    { class: "legend" },
    reading,
    h("span", { class: "key breach" }, "stale"),
    h("span", { class: "key compaction" }, "compaction"),
  );
  const figure = h("div", { class: "figure-box" }, slider.element, legend);
  const show = () => {
    patch(windows, windowChoices());
    figure.hidden = !series.value;
    if (series.value) {
      const width = Math.max(slider.element.clientWidth, 240);
      slider.show(chartOf(series.value, width), series.value.points);
    }
  };
  series.watch(show);
  // Drawing changes the height, which an observer may not do to its own element at once.
  const observer = new ResizeObserver(() => requestAnimationFrame(show));
  observer.observe(slider.element);
  visit.signal.addEventListener("abort", () => observer.disconnect());
  return panel("Freshness over time", [figure, following(series, () => null)], windows);
}
