// The tracked weights, also those of endpoints that have left the configuration.

import { clear } from "./change.js";
import { h } from "./dom.js";
import { duration, number } from "./format.js";
import { byName } from "./lists.js";
import { head, name, title } from "./parts.js";

const COLUMNS = [
  ["", "Endpoint"],
  ["number", "Weight"],
  ["number.long.wide", "Configured"],
  ["number", "Expires"],
  ["number", "Change"],
];

export function weightsView({ weights }, lists) {
  const found = (weights?.weights ?? [])
    .map((it) => ({
      ...it,
      key: `${it.backend}/${it.endpoint}`,
      name: `${it.backend}/${it.endpoint}`,
    }))
    .filter((it) => lists.matches(it.name));
  if (!found.length) return null;
  const [shown, more] = lists.top("weights", found, byName, 5, "weights");
  return [
    title("Tracked weights"),
    h("table", null, head(COLUMNS), h("tbody", null, shown.map(row))),
    more,
  ];
}

function row(it) {
  const onclick = () => clear({ backend: it.backend, name: it.endpoint, tracked: it });
  return h(
    "tr",
    { key: it.key },
    h("th", { scope: "row" }, name(it.name)),
    h("td.number", null, number(it.weight)),
    h("td.number.wide.quiet", null, it.configured === null ? "absent" : number(it.configured)),
    h("td.number", null, it.expiresIn === null ? "never" : duration(it.expiresIn)),
    h("td.number", null, h("button", { onclick, "aria-label": `Clear ${it.name}` }, "Clear")),
  );
}
