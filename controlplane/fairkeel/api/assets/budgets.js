// Each budget, and who uses it. Every figure is in the budget's own unit.

import { meter } from "./charts.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { byMost } from "./lists.js";
import { badge, figure, head, name, title } from "./parts.js";

const COLUMNS = [
  ["", "Budget and users"],
  ["chart.short.wide", "Of the limit"],
  ["number", "Use"],
  ["number", "Demand"],
  ["number", "Granted"],
];

export function budgetsView({ budgets }, lists) {
  if (!budgets) return null;
  const users = Map.groupBy(usersOf(budgets), (it) => it.budget);
  const found = Object.entries(budgets.budgets)
    .map(([key, it]) => ({ ...it, key, name: key, users: users.get(key) ?? [] }))
    .filter((it) =>
      lists.matches(
        it.name,
        it.users.map((user) => user.name),
      ),
    );
  if (!found.length) return null;

  const pressure = (it) => it.demand / it.limit || 0;
  const [shown, more] = lists.top("budgets", found, byMost(pressure), 4, "budgets");
  const group = (budget) => {
    const [top, rest] = lists.top(
      `budget ${budget.key}`,
      budget.users,
      byMost((it) => it.demand),
      4,
      "users",
    );
    return h(
      "tbody",
      { key: budget.key },
      row(
        "group",
        budget,
        budget,
        h("span.note", null, `limit ${number(budget.limit)}, ${budget.policy}`),
      ),
      top.map((it) => row("member", it, budget, it.id && badge("quiet", "consumer"))),
      rest && h("tr", { key: "more" }, h("td", { colspan: 3 }, rest)),
    );
  };
  return [title("Budgets"), h("table", null, head(COLUMNS), shown.map(group)), more];
}

function usersOf({ backends, consumers }) {
  const claims = [...Object.entries(backends).map(([name, it]) => ({ ...it, name })), ...consumers];
  return claims.flatMap(({ id, name, uses, running, demand, granted }) =>
    Object.entries(uses).map(([budget, cost]) => {
      const priced = (units) => units && units * cost;
      const figures = { use: priced(running), demand: priced(demand), granted: priced(granted) };
      return { key: `user ${id ?? name}`, id, name, budget, ...figures };
    }),
  );
}

function row(kind, it, { limit, demand }, note) {
  const waiting = Math.max(it.demand - it.use, 0);
  const top = Math.max(limit, demand);
  return h(
    "tr",
    { key: `${kind} ${it.key}`, class: kind },
    h("th", { scope: "row" }, h("div.label", null, name(it.name), note)),
    h("td.chart.wide", null, meter({ used: it.use, waiting, limit, top })),
    figure(it.use),
    figure(it.demand, { tone: it.demand > it.granted ? "warn" : null }),
    figure(it.granted),
  );
}
