// Keeps the page fed by polling. An event stream would hold one of the six connections that a browser
// allows to a host, so six tabs would leave none for a review or a verdict.

import { json, request } from "./api.js";

// Guesses: quick enough to feel live and a trifle for the gateway; and far longer than a healthy poll takes.
const POLL_EVERY_MS = 1000;
const GIVE_UP_MS = 8000;
// The Date header counts whole seconds and lags by up to one, so a smaller difference is not a wrong clock.
const CLOCK_SLACK_MS = 3000;

/**
 * `on.update` gets `{ status, results, reviews }` after each poll, and `on.lost` is called when one fails.
 * `on.locked` is called when the key is refused, which ends the polling. Returns a function that ends it too.
 */
export function connect(on) {
  const session = new AbortController();
  let since = 0;

  async function poll() {
    const signal = AbortSignal.any([session.signal, AbortSignal.timeout(GIVE_UP_MS)]);
    const [status, results, reviews] = await Promise.all([
      json("mesh/status", { signal }),
      json(`mesh/results?since=${since}`, { signal }),
      readReviews(signal),
    ]);
    since = results.next_since;
    return { status, results, reviews };
  }

  async function repeat() {
    const update = await poll().catch((error) => ({ error }));
    if (session.signal.aborted) return;
    if (update.error?.status === 401) return on.locked();
    setTimeout(repeat, POLL_EVERY_MS);
    if (update.error) on.lost();
    else on.update(update);
  }

  repeat();
  return () => session.abort();
}

async function readReviews(signal) {
  const response = await request("mesh/reviews", { signal });
  const aheadMs = Date.parse(response.headers.get("date")) - Date.now();
  return { ...(await response.json()), gatewayAheadMs: Math.abs(aheadMs) > CLOCK_SLACK_MS ? aheadMs : 0 };
}
