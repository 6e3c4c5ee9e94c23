// Keeps the page fed: one event stream and two polls, each of which comes back by itself after a failure.

import { json, request } from "./api.js";
import { eventParser } from "./sse.js";

// Guesses: quick enough to feel live, and a trifle for the gateway.
const STATUS_EVERY_MS = 2000;
const REVIEWS_EVERY_MS = 1000;
const RETRY_MS = 1000;
// The gateway sends a keep-alive every 10 s, so three missing mean that the line is dead.
const SILENCE_MS = 30_000;
// The Date header counts whole seconds and lags by up to one, so a smaller difference is not a wrong clock.
const CLOCK_SLACK_MS = 3000;

/**
 * `on` has `status`, `reviews`, `turn`, `missed`, `live`, `lost` and `locked`.
 * Returns a function that disconnects. A refused key does so too.
 */
export function connect(on) {
  const session = new AbortController();

  async function repeat(job, pauseMs, failed) {
    while (!session.signal.aborted) {
      const silence = new AbortController();
      let timer;
      const heard = () => {
        clearTimeout(timer);
        timer = setTimeout(() => silence.abort(), SILENCE_MS);
      };
      try {
        heard();
        await job(AbortSignal.any([session.signal, silence.signal]), heard);
      } catch (error) {
        if (session.signal.aborted) return;
        if (error.status === 401) {
          session.abort();
          return on.locked();
        }
        failed?.(error);
      } finally {
        clearTimeout(timer);
      }
      await new Promise((resume) => setTimeout(resume, pauseMs));
    }
  }

  async function readEvents(signal, heard) {
    const response = await request("mesh/events", { signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    const parse = eventParser();
    on.live();
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      heard();
      for (const { name, data } of parse(part.value)) {
        if (name === "turn") on.turn(data);
        if (name === "missed") on.missed(data.missed);
      }
    }
    on.lost();
  }

  async function readReviews(signal) {
    const response = await request("mesh/reviews", { signal });
    const aheadMs = Date.parse(response.headers.get("date")) - Date.now();
    on.reviews((await response.json()).data, Math.abs(aheadMs) > CLOCK_SLACK_MS ? aheadMs : 0);
  }

  repeat(readEvents, RETRY_MS, on.lost);
  repeat(readReviews, REVIEWS_EVERY_MS);
  repeat(async (signal) => on.status(await json("mesh/status", { signal })), STATUS_EVERY_MS);
  return () => session.abort();
}
