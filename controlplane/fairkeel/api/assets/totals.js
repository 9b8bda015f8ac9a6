// The whole fleet in four figures.

import { spark } from "./charts.js";
import { h } from "./dom.js";
import { count, number, rate, sum } from "./format.js";

export function totalsView({ isKnown, totals, history, backends, status }) {
  const tile = (label, key, value, tone, format = number) =>
    h(
      "div.panel.tile",
      null,
      h("h2", null, label),
      h("strong", { class: value ? tone : null }, isKnown ? format(value) : "?"),
      spark(history, key, { tone }),
    );
  const serving = sum(backends, (it) => it.serving);
  const all = sum(backends, (it) => it.endpoints.length);
  return [
    tile("Active requests", "active", totals.active),
    tile("Waiting", "waiting", totals.waiting, "warn"),
    tile("Refused per second", "refused", history.recent("refused"), "bad", rate),
    h(
      "div.panel.tile",
      null,
      h("h2", null, "Endpoints in service"),
      h("strong", null, isKnown ? number(serving) : "?", h("small", null, ` of ${number(all)}`)),
      h("p.quiet", null, `${count(backends.length, "backend")}, ${count(status.routes, "route")}`),
    ),
  ];
}
