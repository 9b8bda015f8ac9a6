// The dialog that drains, reweights or clears. It names its target, and no refresh touches it.

import { call } from "./api.js";
import { byId, h, render } from "./dom.js";

const WAIT = { wait: "applied", timeout: "5s" };
const OUTCOME_MS = 6000;

const dialog = byId("change");
const form = dialog.querySelector("form");
const fields = form.elements;
let current = null;
let fading = 0;

export function drain(endpoint, backend) {
  const effect = "Its weight becomes 0. It gets no new requests, and those that are open finish.";
  open({ verb: "Drain", endpoint, backend, effect, weight: 0, asks: ["ttl"] });
}

export function reweight(endpoint, backend) {
  const configured = endpoint.tracked?.configured ?? endpoint.weight;
  const effect = `This replaces its configured weight of ${configured}, until it expires or is cleared.`;
  open({
    verb: "Reweight",
    endpoint,
    backend,
    effect,
    weight: endpoint.weight,
    asks: ["weight", "ttl"],
  });
}

export function clear(endpoint) {
  const { configured } = endpoint.tracked;
  const effect =
    configured === null
      ? "It is not configured now. If it returns, it has its configured weight."
      : `It goes back to its configured weight of ${configured}.`;
  open({ verb: "Clear", endpoint, effect, weight: "", asks: [] });
}

function open(change) {
  current = change;
  render(
    byId("change-title"),
    `${change.verb} ${change.endpoint.name} of ${change.endpoint.backend}`,
  );
  render(byId("change-effect"), change.effect);
  render(byId("change-error"));
  render(fields.send, change.verb);
  form.reset();
  fields.weight.value = change.weight;
  for (const name of ["weight", "ttl"])
    fields[name].parentNode.hidden = !change.asks.includes(name);
  warnOfLast();
  dialog.showModal();
  if (change.asks.includes("weight")) fields.weight.select();
}

function warnOfLast() {
  const { endpoint, backend } = current;
  const isLast = backend && !backend.endpoints.some((it) => it !== endpoint && it.isServing);
  const isZero = /^\s*0+\s*$/.test(fields.weight.value);
  render(
    byId("change-warning"),
    isLast && isZero && `No other endpoint of ${backend.name} is in service.`,
  );
}

function request({ verb, endpoint }) {
  const target = { backend: endpoint.backend, endpoint: endpoint.name };
  if (verb === "Clear") return ["v1/weights/clear", { weights: [target], ...WAIT }];
  const weight = fields.weight.value.trim();
  if (!/^(\d{1,9}|\d{1,3}(,\d{3}){1,2})$/.test(weight)) {
    throw new Error("The weight must be a whole number from 0 to 1,000,000.");
  }
  const ttl = fields.ttl.value.replace(/\s/g, "").toLowerCase();
  const expiry = ttl && ttl !== "never" ? { ttl } : {};
  const weights = [{ ...target, weight: Number(weight.replaceAll(",", "")) }];
  return ["v1/weights", { weights, ...expiry, ...WAIT }];
}

async function send(change) {
  const subject = `${change.endpoint.name} of ${change.endpoint.backend}`;
  const isOpen = () => dialog.open && current === change;
  let answer;
  try {
    answer = await call(...request(change));
  } catch (error) {
    // A change whose wait failed is stored all the same.
    answer = error.answer?.state && error.answer;
    if (!answer) {
      if (isOpen()) render(byId("change-error"), error.message);
      else announce("bad", `${change.verb} ${subject}: ${error.message}`);
      return;
    }
  }
  if (isOpen()) dialog.close();
  const notes = [answer.error, ...answer.warnings].filter(Boolean);
  const weight = answer.weights[0]?.weight ?? null;
  const done = weight === null ? `${subject} is cleared` : `${subject} has weight ${weight}`;
  if (notes.length) announce("warn", `${done}: ${notes.join("; ")}`);
  else announce("good", `${done} on every proxy.`);
}

/** Anything but plain success stays until it is dismissed. */
function announce(tone, text) {
  const dismiss = () => render(byId("outcome"));
  clearTimeout(fading);
  if (tone === "good") fading = setTimeout(dismiss, OUTCOME_MS);
  render(
    byId("outcome"),
    h(
      "p.panel",
      { class: tone },
      h("span", null, text),
      h("button", { onclick: dismiss }, "Dismiss"),
    ),
  );
}

fields.cancel.onclick = () => dialog.close();
fields.weight.oninput = warnOfLast;
form.onsubmit = async (event) => {
  event.preventDefault();
  const change = current;
  if (change.isSending) return;
  change.isSending = true;
  render(byId("change-error"));
  render(fields.send, "Applying…");
  await send(change);
  change.isSending = false;
  if (current === change) render(fields.send, change.verb);
};
