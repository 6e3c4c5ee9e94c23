// The review queue. Cards keep their places, so that a click never lands on another turn's button.

import { json } from "./api.js";
import { byId, setText } from "./dom.js";
import { count } from "./format.js";
import { reviewCard } from "./review.js";

// Guesses: enough to work through at once, and long enough to read what became of a turn.
const MAX_CARDS = 10;
const LINGER_MS = 4000;

/** `becomeAdmin()` resolves to whether the page has an admin key. Returns the function that updates it. */
export function createQueue(becomeAdmin) {
  const list = byId("review-list");
  const cards = new Map();

  async function submit(id, verdict) {
    if (!(await becomeAdmin())) return false;
    await json(`mesh/reviews/${encodeURIComponent(id)}`, { body: verdict });
    return true;
  }

  function remove(id) {
    const { node } = cards.get(id);
    if (node.contains(document.activeElement)) byId("reviews-title").focus({ preventScroll: true });
    node.remove();
    cards.delete(id);
  }

  return (paused, gatewayAheadMs) => {
    const waiting = new Set(paused.map((turn) => turn.id));
    // On a touch screen `:hover` stays on whatever was last touched.
    const pointedAt = matchMedia("(hover: hover)").matches && list.matches(":hover");
    for (const [id, card] of cards) {
      if (waiting.has(id)) continue;
      card.leftQueue();
      if (card.endedForMs() > LINGER_MS && !pointedAt) remove(id);
    }

    const shownCount = () => [...cards.keys()].filter((id) => waiting.has(id)).length;
    const unshown = paused.filter((turn) => !cards.has(turn.id)).sort((a, b) => a.expires_at - b.expires_at);
    // Closed cards that stay under a resting pointer count too, or they would pile up without bound.
    const room = Math.min(MAX_CARDS - shownCount(), 2 * MAX_CARDS - cards.size);
    for (const turn of unshown.slice(0, Math.max(0, room))) {
      cards.set(turn.id, reviewCard(turn, (verdict) => submit(turn.id, verdict)));
      list.append(cards.get(turn.id).node);
    }
    for (const card of cards.values()) card.showTimeLeft(Date.now() + gatewayAheadMs);

    setText(byId("reviews-count"), summary(paused.length, shownCount()));
    document.title = paused.length ? `(${paused.length}) meshgate` : "meshgate";
  };
}

function summary(waiting, shown) {
  if (!waiting) return "None waiting. Safety-critical turns pause here when their workers disagree.";
  return `${count(waiting, "turn")} waiting for a verdict${shown < waiting ? `, ${shown} shown` : ""}`;
}
