// What the operator has chosen to see: the filter, the order, and how much of each long list.

import { h } from "./dom.js";
import { number } from "./format.js";

const STEP = 25;
const MOST_LISTS = 1000;
const names = new Intl.Collator("en", { numeric: true });

export const byName = (a, b) => names.compare(a.name, b.name);
/** Highest first, by each measure in turn, and then by name. */
export const byMost =
  (...measures) =>
  (a, b) =>
    measures.reduce((order, measure) => order || measure(b) - measure(a), 0) || byName(a, b);

export class Lists {
  sort = "trouble";
  /** While set, rows keep their places, so that none moves from under the pointer. */
  isHeld = false;
  #words = [];
  #extra = new Map();
  #places = new Map();
  #redraw;

  constructor(redraw) {
    this.#redraw = redraw;
  }

  choose(filter, sort) {
    this.#words = filter.toLowerCase().split(/\s+/).filter(Boolean);
    this.sort = sort;
    this.#extra.clear();
    this.#places.clear();
    this.#redraw();
  }

  /** Whether each word of the filter is in one of the texts. */
  matches(...texts) {
    if (!this.#words.length) return true;
    const all = texts.flat().join(" ").toLowerCase();
    return this.#words.every((word) => all.includes(word));
  }

  /** The first few items, which each need a `key`, and the buttons that show more or fewer. */
  top(id, items, order, few, noun) {
    const places = (this.isHeld && this.#places.get(id)) || new Map();
    const place = (it) => places.get(it.key) ?? places.size;
    const extra = this.#extra.get(id) ?? 0;
    const shown = items
      .toSorted((a, b) => place(a) - place(b) || order(a, b))
      .slice(0, few + extra);
    this.#places.delete(id);
    this.#places.set(id, new Map(shown.map((it, index) => [it.key, index])));
    if (this.#places.size > MOST_LISTS) this.#places.delete(this.#places.keys().next().value);

    const button = (key, text, size) => {
      const onclick = () => {
        this.#extra.set(id, size);
        this.#redraw();
      };
      return h("button.link", { key, onclick, "aria-label": `${text} ${noun}` }, text);
    };
    const hasMore = shown.length < items.length;
    const more =
      (hasMore || extra > 0) &&
      h(
        "p.more",
        { key: "more" },
        `${number(shown.length)} of ${number(items.length)} ${noun}`,
        hasMore && button("more", "Show more", extra + STEP),
        extra > 0 && button("fewer", "Show fewer", 0),
      );
    return [shown, more];
  }
}
