// Seats and queues of each flow policy's levels, and the flows that weigh most on them.

import { meter, spark } from "./charts.js";
import { h } from "./dom.js";
import { number, rate, some, sum } from "./format.js";
import { byMost } from "./lists.js";
import { badge, empty, figure, head, name, title } from "./parts.js";

const COLUMNS = [
  ["", "Level and flows"],
  ["chart.short.wide", "Queue"],
  ["number", "Seats"],
  ["number", "Waiting"],
  ["number.long.wide", "Admitted/s"],
  ["number.long", "Refused/s"],
];

export function admissionView({ status, policies, history }, lists) {
  if (!status.policies) return [title("Admission"), empty("Unknown without Redis.")];
  const words = (level) => [level.name, ...level.flows.map((it) => it.key)];
  const found = policies.filter((it) =>
    lists.matches(it.name, it.backends, it.levels.flatMap(words)),
  );
  if (!found.length) return null;

  const measures = [(it) => it.refusing > 0, (it) => history.recent(it.key), (it) => it.held];
  const ofPolicy = measures.map((measure) => (it) => sum(it.levels, measure));
  const [shown, more] = lists.top("policies", found, byMost(...ofPolicy), 4, "policies");
  const group = (policy) => {
    const [levels, rest] = lists.top(
      `policy ${policy.key}`,
      policy.levels,
      byMost(...measures),
      4,
      "levels",
    );
    return h(
      "tbody",
      { key: policy.key },
      policyRow(policy),
      levels.map((it) => [levelRow(it, history), flowRows(it)]),
      rest && h("tr", { key: "more" }, h("td", { colspan: 3 }, rest)),
    );
  };
  return [title("Admission"), h("table", null, head(COLUMNS), shown.map(group)), more];
}

const seats = (held, limit, hint) =>
  h(
    "td.number",
    { title: hint },
    number(held),
    limit !== null && h("span.quiet", null, `/${number(limit)}`),
  );

function policyRow(policy) {
  const isAlias = policy.name.startsWith("uses/");
  return h(
    "tr.group",
    { key: "policy" },
    h(
      "th",
      { scope: "rowgroup" },
      h(
        "div.label",
        null,
        name(policy.name),
        policy.dryRun && badge("warn", "dry run"),
        !isAlias &&
          policy.backends.length > 0 &&
          h("span.note", null, `for ${some(policy.users, 2)}`),
      ),
    ),
    h("td.wide"),
    seats(policy.held, policy.seats),
    h("td"),
    h("td.wide"),
    h("td"),
  );
}

function levelRow(level, history) {
  const limits = ["nominal", "reserved", "most"].map((it) => `${it}: ${level[it] ?? "no limit"}`);
  const reasons = Object.entries(level.refused).map(
    ([reason, total]) => `${reason}: ${number(total)}`,
  );
  return h(
    "tr.member",
    { key: level.key },
    h(
      "th",
      { scope: "row" },
      h("div.label", null, name(level.name), level.exempt && badge("quiet", "exempt")),
    ),
    h("td.chart.wide", null, spark(history, level.key, { tone: "warn" })),
    seats(level.held, level.exempt ? null : level.nominal, limits.join(", ")),
    figure(level.waiting, { tone: "warn" }),
    figure(level.admitting, { kind: "number.wide", text: rate(level.admitting) }),
    figure(level.refusing, { tone: "bad", text: rate(level.refusing), hint: reasons.join(", ") }),
  );
}

function flowRows(level) {
  const top = Math.max(...level.flows.map((it) => it.held + it.waiting));
  return level.flows.map(({ key, held, waiting }) =>
    h(
      "tr.flow",
      { key: level.key + key },
      h("th", { scope: "row" }, name(key)),
      h("td.chart.wide", null, meter({ used: held, waiting, top })),
      figure(held),
      figure(waiting, { tone: "warn" }),
      h("td.wide"),
      h("td"),
    ),
  );
}
