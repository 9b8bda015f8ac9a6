// Turns the API's answers into what the views show, and records the history. No DOM.

import { sum } from "./format.js";
import { History } from "./history.js";

// How much an endpoint or a backend needs a look.
const [TRACKED, QUEUEING, FAILING, DOWN] = [1, 2, 3, 4];

const keyOf = (...parts) => JSON.stringify(parts);
const named = (map, build) => Object.entries(map ?? {}).map(([name, it]) => build(name, it));

export class Recorder {
  #history = new History();
  #last = { time: 0, counters: new Map() };

  read(answers, time) {
    const { status } = answers;
    const proxies = (status.fleet?.proxies ?? []).map((it) => ({
      ...it,
      isBehind: it.version < (status.snapshot?.version ?? 0),
    }));
    // With no report, a count of 0 would be a guess.
    const isKnown = proxies.length > 0;
    const backends = named(status.backends, (name, it) => backend(name, it, proxies, isKnown));
    const guarded = Map.groupBy(backends, (it) => it.policy);
    const policies = named(status.policies, (name, it) =>
      policy(name, it, guarded.get(name) ?? []),
    );
    const levels = policies.flatMap((it) => it.levels);
    const totals = {
      active: sum(proxies, (it) => it.active),
      waiting: sum(levels, (it) => it.waiting),
    };

    const values = this.#rates(policies, proxies, time);
    values.set(
      "refused",
      sum(levels, (it) => values.get(`${it.key}refused`) ?? 0),
    );
    values.set("active", totals.active).set("waiting", totals.waiting);
    for (const it of levels) values.set(it.key, it.waiting);
    for (const it of backends) {
      for (const each of [it, ...it.endpoints]) values.set(each.key, each.active);
    }
    const history = this.#history;
    if (isKnown) history.add(time, values);
    for (const it of levels) {
      it.admitting = history.recent(`${it.key}admitted`);
      it.refusing = history.recent(`${it.key}refused`);
    }
    const isSettled =
      isKnown &&
      status.fleet.complete &&
      status.config.published &&
      !proxies.some((it) => it.isBehind);
    return { ...answers, isKnown, isSettled, proxies, backends, policies, totals, history };
  }

  /**
   * Counters are sums over the proxies, so they jump when one comes or goes. One that reloads also
   * leaves its policies out for a moment.
   */
  #rates(policies, proxies, time) {
    const counters = new Map();
    const ids = keyOf(proxies.map((it) => it.id));
    for (const policy of policies) {
      const sources = `${policy.proxies} of ${ids}`;
      for (const { key, admitted, refused } of policy.levels) {
        counters.set(`${key}admitted`, { sources, total: admitted });
        counters.set(`${key}refused`, { sources, total: sum(Object.values(refused)) });
      }
    }
    const last = this.#last;
    this.#last = { time, counters };
    const rates = new Map();
    for (const [key, { sources, total }] of counters) {
      const before = last.counters.get(key);
      if (before?.sources !== sources) continue;
      rates.set(key, (Math.max(total - before.total, 0) * 1000) / (time - last.time));
    }
    return rates;
  }
}

function backend(name, shown, proxies, isKnown) {
  const endpoints = named(shown.endpoints, (address, it) => {
    const outOn = new Set(it.out.map((each) => each.proxy)).size;
    // A DNS name has other addresses, which may serve while one is out.
    const isAddress = it.out.every((each) => each.address === address);
    return {
      ...it,
      key: keyOf("endpoint", name, address),
      name: address,
      backend: name,
      active: isKnown ? it.active : null,
      outOn,
      isServing: it.weight > 0 && !(outOn && isAddress && outOn === proxies.length),
      trouble: outOn ? FAILING : it.tracked ? TRACKED : 0,
    };
  });
  const serving = endpoints.filter((it) => it.isServing).length;
  // Services that are scaled to zero have nothing to show, and would crowd out those at work.
  const isDown = !serving && endpoints.length > 0;
  return {
    ...shown,
    key: keyOf("backend", name),
    name,
    endpoints,
    serving,
    active: isKnown ? sum(endpoints, (it) => it.active) : null,
    trouble: isDown ? DOWN : endpoints.reduce((worst, it) => Math.max(worst, it.trouble), 0),
  };
}

function policy(name, shown, backends) {
  const levels = named(shown.levels, (level, it) => ({
    ...it,
    key: keyOf("level", name, level),
    name: level,
    // Without `fairBy` all requests are one flow with no key, which would only repeat the level.
    flows: it.flows.some((flow) => flow.key !== "-") ? it.flows : [],
  }));
  const waiting = sum(levels, (it) => it.waiting);
  // Many backends may share a policy, and the idle ones are not the cause of its queue.
  const busy = backends.filter((it) => it.active).sort((a, b) => b.active - a.active);
  const users = busy.length ? busy : backends;
  for (const it of waiting ? users : []) {
    it.isQueueing = true;
    it.trouble = Math.max(it.trouble, QUEUEING);
  }
  const names = (list) => list.map((it) => it.name);
  return { ...shown, key: name, name, levels, backends: names(backends), users: names(users) };
}
