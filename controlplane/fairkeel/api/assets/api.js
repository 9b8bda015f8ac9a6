// The admin API. Its addresses are relative, so the page also works under a path prefix.

const TIMEOUT_S = 10;
const TOKEN = "fairkeel-token";

export class ApiError extends Error {
  constructor(message, status, answer) {
    super(message);
    Object.assign(this, { status, answer });
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const forgetToken = () => sessionStorage.removeItem(TOKEN);

export function keepToken(typed) {
  // A header is bytes, and the control plane compares UTF-8.
  const bytes = new TextEncoder().encode(typed.trim().replace(/^bearer\s+/i, ""));
  sessionStorage.setItem(TOKEN, Array.from(bytes, (it) => String.fromCharCode(it)).join(""));
}

/** A GET, or with a body a POST. */
export async function call(path, body) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` } : {};
  const options = { headers, cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_S * 1000) };
  if (body) {
    headers["Content-Type"] = "application/json";
    Object.assign(options, { method: "POST", body: JSON.stringify(body) });
  }
  const response = await fetch(path, options).catch(() => {
    throw new ApiError("the control plane does not answer");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  const message = answer?.error ?? `the answer (status ${response.status}) cannot be read`;
  throw new ApiError(message, response.status, answer);
}

/** Only the status is essential. The rest needs Redis, and is null if it cannot be had. */
export async function readAll() {
  const status = await call("v1/status");
  const failures = [];
  const optional = (path) =>
    call(path).catch((error) => {
      failures.push(`Cannot read /${path}: ${error.message}`);
      return null;
    });
  const [budgets, weights] = await Promise.all([
    status.fleet && optional("v1/budgets"),
    status.fleet && status.overrides.count ? optional("v1/weights") : null,
  ]);
  return { status, budgets, weights, failures };
}
