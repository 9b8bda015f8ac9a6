// Small pieces that several views share.

import { h } from "./dom.js";
import { number } from "./format.js";

export const title = (text, note) =>
  h("div.title", { key: "title" }, h("h2", null, text), note && h("div.quiet", null, note));

export const empty = (text) => h("p.empty", null, text);

export const badge = (tone, text, hint) => h("span.badge", { class: tone, title: hint }, text);

/** A name of any length, which is cut to its cell. */
export const name = (text) => h("span.name", { title: text }, text);

/** Each column is its class and its heading. */
export const head = (columns) =>
  h(
    "thead",
    null,
    h(
      "tr",
      null,
      columns.map(([kind, text]) => h(`th.${kind}`, { scope: "col" }, text)),
    ),
  );

/** A cell in which 0 recedes, and anything else takes the tone. */
export const figure = (value, { tone, kind = "number", text = number(value), hint } = {}) =>
  h(`td.${kind}`, { class: value ? tone : "quiet", title: hint }, text);
