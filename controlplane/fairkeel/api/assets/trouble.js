// What needs attention, worst first.

import { h } from "./dom.js";
import { count, duration, number, rate, some } from "./format.js";
import { badge, title } from "./parts.js";

const FEW = 5;
const FEW_OF_A_KIND = 2;
const CERTIFICATE_NOTICE_S = 14 * 86400;

const strong = (text) => h("strong", null, text);
const bad = (kind, text, size = 0) => ({ tone: "bad", kind, text, size });
const warn = (kind, text, size = 0) => ({ tone: "warn", kind, text, size });

export function findTrouble(model) {
  const finders = [inFleet, inBackends, inAdmission, inBudgets, inConfiguration];
  const worstFirst = (a, b) => (b.tone === "bad") - (a.tone === "bad");
  const all = finders.flatMap((find) => [...find(model)].sort((a, b) => b.size - a.size));
  // A flood of one kind must not push the other kinds out of sight.
  const kinds = [...Map.groupBy(all.sort(worstFirst), (it) => it.kind).values()];
  const leading = kinds.flatMap((it) => it.slice(0, FEW_OF_A_KIND)).sort(worstFirst);
  const rest = kinds.flatMap((it) => it.slice(FEW_OF_A_KIND)).sort(worstFirst);
  return [...leading, ...rest].map((it, index) => ({ ...it, key: index }));
}

/** The filter does not apply here: it must not hide what is wrong. */
export function troubleView(trouble, lists) {
  if (!trouble.length)
    return [
      title("Trouble"),
      h("p.fine", null, badge("good", "All clear"), "Nothing needs attention."),
    ];
  const [shown, more] = lists.top("trouble", trouble, (a, b) => a.key - b.key, FEW, "findings");
  const item = (it) => h("li", null, badge(it.tone, it.kind), h("span", null, it.text));
  // The button is in the title, since lines that wrap would push it out of the panel.
  const note = more || count(trouble.length, "finding");
  return [title("Trouble", note), h("ul", null, shown.map(item))];
}

function* inFleet({ status, proxies, failures }) {
  if (!status.fleet || !status.redis.connected) {
    const cause = status.redis.error ? ` (${status.redis.error})` : "";
    const effect =
      "Proxies serve their last snapshot, but load is unknown and no change can be made.";
    yield bad("Redis", `Redis is down${cause}. ${effect}`);
  } else if (status.redis.error) yield bad("Redis", status.redis.error);
  else if (!proxies.length) yield bad("Proxies", "No proxy reports, so load is unknown.");
  const problems = proxies.flatMap(({ name, problems }) =>
    Object.entries(problems).map(([key, message]) => ({ name, key, message })),
  );
  for (const [key, found] of Map.groupBy(problems, (it) => it.key)) {
    const names = found.map((it) => it.name);
    yield bad("Proxies", [strong(key), ` on ${some(names, 1)}: ${found[0].message}`]);
  }
  const behind = proxies.filter((it) => it.isBehind).map((it) => it.name);
  if (behind.length)
    yield warn("Proxies", `Behind snapshot ${status.snapshot.version}: ${some(behind)}`);
  for (const failure of failures) yield warn("API", failure);
}

function* inAdmission({ policies }) {
  for (const policy of policies) {
    for (const { name, waiting, refusing, flows } of policy.levels) {
      if (!waiting && !refusing) continue;
      const facts = [
        waiting && `${number(waiting)} waiting`,
        refusing && `${rate(refusing)}/s refused`,
      ];
      const [top] = flows;
      const text = [
        strong(some(policy.users) || policy.name),
        `, level ${name}: ${facts.filter(Boolean).join(", ")}`,
        top && [". Heaviest flow: ", strong(top.key)],
      ];
      if (policy.dryRun) yield warn("Dry run", text);
      else yield refusing ? bad("Refusing", text, refusing) : warn("Queueing", text, waiting);
    }
  }
}

function* inBackends({ backends }) {
  const empty = backends.filter((it) => !it.endpoints.length).map((it) => it.name);
  if (empty.length) yield bad("Down", ["No endpoints: ", strong(some(empty, 2))]);
  for (const { name, endpoints, serving } of backends) {
    const out = endpoints.filter((it) => it.outOn);
    if (endpoints.length && !endpoints.some((it) => it.weight))
      yield bad("Down", [strong(name), ": every weight is 0"]);
    else if (out.length) {
      const reasons = new Set(out.flatMap((it) => it.out.map((each) => each.reason)));
      const share = `${number(out.length)} of ${count(endpoints.length, "endpoint")}`;
      const text = [
        strong(name),
        `: ${share} ${[...reasons].join(" or ")}: ${some(out.map((it) => it.name))}`,
      ];
      yield (serving ? warn : bad)("Failing", text, out.length / endpoints.length);
    }
  }
}

function* inBudgets({ budgets }) {
  const all = Object.entries(budgets?.budgets ?? {});
  if (all.length && !budgets.allocating)
    yield bad("Budget", "No control plane divides the budgets.");
  for (const [name, { demand, limit }] of all.filter(([, it]) => it.demand > it.limit)) {
    const text = [
      strong(name),
      `: a demand of ${number(demand)} against a limit of ${number(limit)}`,
    ];
    yield warn("Budget", text, demand - limit);
  }
  for (const warning of budgets?.warnings ?? []) yield warn("Budget", warning);
}

function* inConfiguration({ status: { config, standbys, overrides, certificates } }) {
  if (!config.ok)
    yield bad("Config", `${config.source} has errors; the last good configuration is kept.`);
  for (const { severity, source, line, field, message } of config.problems) {
    const text = [line ? `${source}:${line}` : source, field, message].filter(Boolean).join(": ");
    yield (severity === "error" ? bad : warn)("Config", text);
  }
  for (const { name } of standbys.filter((it) => it.differs)) {
    yield warn("Standby", `The configuration of ${name} differs from the publisher's.`);
  }
  for (const name of overrides.damaged) yield warn("Config", `The override ${name} is damaged.`);
  for (const { names, expires } of certificates) {
    const left = (Date.parse(expires) - Date.now()) / 1000;
    const subject = `The certificate for ${some(names) || "no name"}`;
    if (left <= 0) yield bad("TLS", `${subject} has expired.`);
    else if (left < CERTIFICATE_NOTICE_S)
      yield warn("TLS", `${subject} expires in ${duration(left)}.`);
  }
}
