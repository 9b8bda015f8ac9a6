// The two kinds of chart. Each stands beside its figure, so screen readers can skip it.

import { h } from "./dom.js";

// Samples further apart than this are not joined: nothing is known of the time between.
const GAP_MS = 6000;

const frame = { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" };

export const peak = (history, key) => Math.max(0, ...history.of(key));

/** A figure over time. Charts that share `top` can be compared by eye. */
export function spark(history, key, { top = peak(history, key), tone } = {}) {
  const { times, spanMs } = history;
  const series = history.of(key);
  const runs = [];
  times.forEach((time, index) => {
    if (!index || time - times[index - 1] > GAP_MS) runs.push([]);
    const value = series[index - times.length + series.length] ?? 0;
    const x = 100 - ((times.at(-1) - time) / spanMs) * 100;
    runs.at(-1).push([x.toFixed(1), (100 - (value / (top || 1)) * 100).toFixed(0)]);
  });
  const lines = runs.map((run) => `M${run.join("L")}`);
  const areas = runs.map((run, index) => `${lines[index]}V100H${run[0][0]}Z`);
  return h(
    "svg.spark",
    { ...frame, class: series.length ? tone : "idle" },
    h("path.area", { d: areas.join("") }),
    h("path.line", { d: lines.join("") }),
  );
}

/** What is in use, then what waits for more, and a tick at the limit. */
export function meter({ used, waiting = 0, limit = null, top = Math.max(used + waiting, limit) }) {
  const scaled = (value) => ((value / (top || 1)) * 100).toFixed(1);
  return h(
    "svg.meter",
    frame,
    h("rect.track", { width: 100, y: 20, height: 60 }),
    h("rect.used", { width: scaled(used), y: 20, height: 60 }),
    h("rect.waiting", { x: scaled(used), width: scaled(waiting), y: 20, height: 60 }),
    limit !== null && h("path.limit", { d: `M${scaled(limit)},0V100` }),
  );
}
