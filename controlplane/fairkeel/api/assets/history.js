// The last two minutes of each figure. Only those that were above 0 in that time take memory.

import { sum } from "./format.js";

const LONGEST_MS = 120_000;
const SHORTEST_MS = 20_000;
const RECENT_SAMPLES = 5;

export class History {
  /** A series has a value for each of the last of these times, and was 0 before. */
  times = [];
  #series = new Map();

  /** `values` is a Map by key, in which a missing key is 0. */
  add(time, values) {
    this.times = [...this.times.filter((it) => it >= time - LONGEST_MS), time];
    for (const [key, value] of values) {
      if (value && !this.#series.has(key)) this.#series.set(key, []);
    }
    for (const [key, series] of this.#series) {
      series.push(values.get(key) ?? 0);
      series.splice(0, series.length - this.times.length);
      if (!series.some(Boolean)) this.#series.delete(key);
    }
  }

  of(key) {
    return this.#series.get(key) ?? [];
  }

  /** The mean of the last few samples, which is steadier to sort by. */
  recent(key) {
    const samples = Math.min(RECENT_SAMPLES, this.times.length);
    return samples && sum(this.of(key).slice(-samples)) / samples;
  }

  /** The width of a chart, which grows as the history fills. */
  get spanMs() {
    return Math.max((this.times.at(-1) ?? 0) - (this.times[0] ?? 0), SHORTEST_MS);
  }
}
