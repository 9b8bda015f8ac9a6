// Polls the API, and keeps the page in step with it.

import { admissionView } from "./admission.js";
import { forgetToken, hasToken, keepToken, readAll } from "./api.js";
import { backendsView } from "./backends.js";
import { budgetsView } from "./budgets.js";
import { byId, h, render } from "./dom.js";
import { duration } from "./format.js";
import { Lists } from "./lists.js";
import { Recorder } from "./model.js";
import { badge } from "./parts.js";
import { proxiesView } from "./proxies.js";
import { totalsView } from "./totals.js";
import { findTrouble, troubleView } from "./trouble.js";
import { weightsView } from "./weights.js";

const INTERVAL_MS = 1000;
const LONGEST_INTERVAL_MS = 3000;
const STALE_MS = 5000;
// A pointer that was merely left on a table must not keep new trouble from its top.
const HOLD_MS = 10_000;
const VIEWS = {
  totals: totalsView,
  backends: backendsView,
  weights: weightsView,
  admission: admissionView,
  budgets: budgetsView,
  proxies: proxiesView,
};

const main = document.querySelector("main");
const recorder = new Recorder();
const lists = new Lists(draw);
let model = null;
let trouble = [];
let readAt = Date.now();
let touchedAt = 0;
let failure = null;
let isPaused = false;

async function poll() {
  const started = performance.now();
  try {
    if (!isPaused) await refresh();
  } catch (error) {
    if (error.status === 401) return askForToken();
    failure = error.message;
  }
  drawFreshness();
  // A control plane that is slow to answer is asked less often.
  const rest = Math.max(INTERVAL_MS, 4 * (performance.now() - started));
  setTimeout(poll, Math.min(rest, LONGEST_INTERVAL_MS));
}

async function refresh() {
  const answers = await readAll();
  if (isPaused) return;
  model = recorder.read(answers, performance.now());
  trouble = findTrouble(model);
  [readAt, failure, main.hidden] = [Date.now(), null, false];
  draw();
}

function draw() {
  if (!model) return;
  const { role, snapshot, config } = model.status;
  const facts = [role, snapshot && `snapshot ${snapshot.version}`, config.source.split("/").at(-1)];
  render(byId("about"), h("span", { title: config.source }, facts.filter(Boolean).join(" · ")));
  render(byId("trouble"), troubleView(trouble, lists));
  for (const [id, view] of Object.entries(VIEWS)) {
    const isAimedAt = byId(id).querySelector("table:hover, table :focus-visible") !== null;
    lists.isHeld = isAimedAt && Date.now() - touchedAt < HOLD_MS;
    render(byId(id), view(model, lists));
  }
}

function drawFreshness() {
  const age = Date.now() - readAt;
  const isLive = byId("login").hidden && !isPaused;
  const isStale = isLive && (failure !== null || age > STALE_MS);
  const ago = `${duration(age / 1000)} old`;
  let pulse =
    isLive && model && (model.isKnown ? badge("good", "Live") : badge("bad", "Load unknown"));
  if (isStale) pulse = badge("bad", model ? `Stale: ${ago}` : "No data");
  if (isPaused) pulse = badge("warn", `Paused: ${ago}`);
  render(byId("pulse"), pulse);
  const since = model
    ? `These figures are from ${new Date(readAt).toLocaleTimeString()}`
    : "No data yet";
  render(
    byId("stale"),
    isStale && h("p", null, `${since}: ${failure ?? "no newer answer has come"}. Retrying.`),
  );
  main.classList.toggle("stale", isStale);
  document.title = `${isStale ? "(stale) " : trouble.length ? `(${trouble.length}) ` : ""}Fairkeel`;
}

function askForToken() {
  render(byId("login-error"), hasToken() && "That token was refused.");
  forgetToken();
  byId("change").close();
  [main.hidden, byId("login").hidden] = [true, false];
  drawFreshness();
  byId("token").focus();
}

byId("login").onsubmit = (event) => {
  event.preventDefault();
  keepToken(byId("token").value);
  event.target.reset();
  event.target.hidden = true;
  readAt = Date.now();
  poll();
};

byId("pause").onclick = (event) => {
  isPaused = !isPaused;
  render(event.target, isPaused ? "Resume" : "Pause");
  drawFreshness();
};

byId("filter").oninput = byId("sort").onchange = () =>
  lists.choose(byId("filter").value, byId("sort").value);

main.onpointermove = main.onkeyup = () => {
  touchedAt = Date.now();
};

document.onkeydown = (event) => {
  if (event.key !== "/" || event.target.matches("input, select")) return;
  event.preventDefault();
  byId("filter").focus();
};

setInterval(drawFreshness, INTERVAL_MS);
poll();
