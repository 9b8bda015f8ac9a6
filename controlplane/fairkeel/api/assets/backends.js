// Each backend with its endpoints: their state, weight and load.

import { clear, drain, reweight } from "./change.js";
import { peak, spark } from "./charts.js";
import { h } from "./dom.js";
import { count, duration, number, some } from "./format.js";
import { byMost, byName } from "./lists.js";
import { badge, empty, figure, head, name } from "./parts.js";

const FEW_BACKENDS = 10;
const FEW_ENDPOINTS = 5;

export function backendsView(model, lists) {
  const load = (it) => model.history.recent(it.key);
  const orders = { trouble: byMost((it) => it.trouble, load), load: byMost(load), name: byName };
  const order = orders[lists.sort];
  const matches = (backend, ...texts) => lists.matches(backend.name, backend.policy, ...texts);
  const found = model.backends
    .map((it) => ({ ...it, found: it.endpoints.filter((each) => matches(it, each.name)) }))
    .filter((it) => it.found.length || matches(it));
  if (!found.length)
    return empty(model.backends.length ? "None matches the filter." : "None is configured.");

  const [shown, more] = lists.top("backends", found, order, FEW_BACKENDS, "backends");
  const columns = [
    ["", "Endpoint"],
    ["chart", `Last ${duration(model.history.spanMs / 1000)}`],
    ["number", "Active"],
    ["number.wide", "Weight"],
    ["actions", "Change"],
  ];
  const group = (backend) => {
    const [endpoints, rest] = lists.top(
      backend.key,
      backend.found,
      order,
      FEW_ENDPOINTS,
      "endpoints",
    );
    const top = Math.max(...endpoints.map((it) => peak(model.history, it.key)));
    return h(
      "tbody",
      { key: backend.key },
      backendRow(backend, top),
      endpoints.map((it) => endpointRow(it, backend, top, model)),
      rest && h("tr", { key: "more" }, h("td", { colspan: 3 }, rest)),
    );
  };
  return [h("table", null, head(columns), shown.map(group)), more];
}

function backendRow(backend, top) {
  return h(
    "tr.group",
    { key: "backend" },
    h(
      "th",
      { scope: "rowgroup", colspan: 2 },
      h(
        "div.label",
        null,
        name(backend.name),
        !backend.serving && badge("bad", "none in service"),
        backend.isQueueing && badge("warn", "queueing", `under the policy ${backend.policy}`),
        h("span.note", null, backend.algorithm.replaceAll("_", " ")),
        top > 0 && h("span.note.peak", null, `peak ${number(top)}`),
      ),
    ),

    figure(backend.active),
    h("td.wide"),
    h("td.actions.note", null, h("span.wide", null, count(backend.endpoints.length, "endpoint"))),
  );
}

function endpointRow(endpoint, backend, top, model) {
  const button = (text, action, kind) => {
    const label = `${text} ${endpoint.name} of ${backend.name}`;
    const onclick = () => action(endpoint, backend);
    return h("button", { class: kind, "aria-label": label, onclick }, text);
  };
  const byProxy = Object.entries(endpoint.proxies).sort((a, b) => b[1] - a[1]);
  const tone = endpoint.outOn ? "bad" : null;
  return h(
    "tr.member",
    { key: endpoint.key },
    h("th", { scope: "row" }, h("div.label", null, name(endpoint.name), states(endpoint, model))),
    h("td.chart", null, spark(model.history, endpoint.key, { top, tone })),
    figure(endpoint.active, {
      hint: some(
        byProxy.map((it) => it.join(": ")),
        6,
      ),
    }),
    figure(endpoint.weight, { kind: "number.wide", tone: endpoint.tracked ? "info" : "quiet" }),
    h(
      "td.actions",
      null,
      // One button, so that it keeps the focus as its meaning changes.
      endpoint.tracked && !endpoint.weight
        ? button("Clear", clear)
        : endpoint.weight > 0 && button("Drain", drain),
      { ...button("Weight", reweight), key: "weight" },
    ),
  );
}

function states({ out, outOn, weight, tracked, active }, { proxies, isSettled }) {
  const badges = [];
  if (outOn) {
    const reasons = [...new Set(out.map((it) => it.reason))].join(", ");
    const where = outOn < proxies.length ? ` on ${outOn} of ${proxies.length}` : "";
    const hint = some(
      out.map((it) => `${it.address} on ${it.proxy}`),
      6,
    );
    badges.push(badge("bad", reasons + where, hint));
  }
  if (tracked && weight) badges.push(badge("info", `weight ${number(weight)}`));
  else if (tracked || (!weight && active)) {
    badges.push(badge("info", active === 0 && isSettled ? "drained" : "draining"));
  } else if (!weight) badges.push(badge("quiet", "weight 0"));
  return badges;
}
