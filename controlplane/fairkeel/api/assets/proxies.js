// The proxies, the snapshot that each serves, and the standby control planes.

import { meter } from "./charts.js";
import { h } from "./dom.js";
import { some } from "./format.js";
import { byMost } from "./lists.js";
import { badge, empty, figure, head, name, title } from "./parts.js";

const COLUMNS = [
  ["", "Proxy"],
  ["chart.short.wide", "Load"],
  ["number", "Active"],
  ["number.long", "Snapshot"],
];

export function proxiesView({ status, proxies }, lists) {
  const standbys = status.standbys.map((it) => it.name);
  const heading = title(
    "Proxies",
    standbys.length > 0 && `standby control planes: ${some(standbys)}`,
  );
  if (!proxies.length)
    return [heading, empty(status.fleet ? "None reports." : "Unknown without Redis.")];
  const found = proxies.filter((it) => lists.matches(it.name)).map((it) => ({ ...it, key: it.id }));
  if (!found.length) return null;

  const [shown, more] = lists.top(
    "proxies",
    found,
    byMost((it) => it.isBehind),
    6,
    "proxies",
  );
  const top = Math.max(...proxies.map((it) => it.active));
  const row = (it) =>
    h(
      "tr",
      { key: it.key },
      h(
        "th",
        { scope: "row" },
        h("div.label", null, name(it.name), it.isBehind && badge("warn", "behind")),
      ),
      h("td.chart.wide", null, meter({ used: it.active, top })),
      figure(it.active),
      h("td.number", { class: it.isBehind ? "warn" : null }, it.version || "?"),
    );
  return [heading, h("table", null, head(COLUMNS), h("tbody", null, shown.map(row))), more];
}
