// The review queue. No card moves by itself while any is open, so a tap never lands on another turn's button.

import { json } from "./api.js";
import { byId, setText } from "./dom.js";
import { count } from "./format.js";
import { fromReview } from "./record.js";
import { reviewCard } from "./review.js";

// Guesses: enough to work through at once; as many in all as a page bears; time to read an outcome.
const MAX_OPEN = 10;
const MAX_CARDS = 50;
const LINGER_MS = 4000;

/** `becomeAdmin()` resolves to whether the page has an admin key. */
export function createQueue(becomeAdmin) {
  const [list, clearButton, heading] = ["review-list", "reviews-clear", "reviews-title"].map(byId);
  const cards = new Map();
  const openCards = () => [...cards.values()].filter((card) => card.isOpen());

  async function submit(id, verdict) {
    if (!(await becomeAdmin())) return false;
    await json(`mesh/reviews/${encodeURIComponent(id)}`, { body: verdict });
    return true;
  }

  function clearClosed() {
    for (const [id, card] of cards) {
      if (card.isOpen()) continue;
      if (card.node.contains(document.activeElement)) heading.focus({ preventScroll: true });
      card.node.remove();
      cards.delete(id);
    }
    clearButton.disabled = true;
  }

  clearButton.addEventListener("click", () => {
    clearClosed();
    heading.focus({ preventScroll: true });
    for (const card of cards.values()) card.pauseButtons();
  });

  function update({ data: paused, complete, gatewayAheadMs }) {
    const waiting = new Set(paused.map((turn) => turn.id));
    const gatewayNowMs = Date.now() + gatewayAheadMs;
    for (const [id, card] of cards) {
      // A turn that an incomplete list lacks may still wait, at a replica that is out of reach.
      if (!waiting.has(id) && (complete || card.expiresAtMs < gatewayNowMs)) card.leftQueue();
    }
    // On a touch screen `:hover` stays on whatever was last touched.
    const pointedAt = matchMedia("(hover: hover)").matches && list.matches(":hover");
    if (!pointedAt && [...cards.values()].every((card) => card.closedForMs() > LINGER_MS)) clearClosed();

    const unshown = paused.filter((turn) => !cards.has(turn.id)).sort((a, b) => a.expires_at - b.expires_at);
    const room = Math.min(MAX_OPEN - openCards().length, MAX_CARDS - cards.size);
    for (const turn of unshown.slice(0, Math.max(0, room))) {
      cards.set(
        turn.id,
        reviewCard(fromReview(turn), (verdict) => submit(turn.id, verdict)),
      );
      list.append(cards.get(turn.id).node);
    }
    for (const card of cards.values()) card.showTimeLeft(gatewayNowMs);

    clearButton.disabled = openCards().length === cards.size;
    const shown = paused.filter((turn) => cards.has(turn.id)).length;
    setText(byId("reviews-count"), summary(paused.length, shown, complete));
    document.title = paused.length ? `(${paused.length}) meshgate` : "meshgate";
  }

  return {
    update,
    showUnknown: () => setText(byId("reviews-count"), "Not known while the page is not connected."),
    hasOpenCardOnScreen: () => openCards().some((card) => card.node.getBoundingClientRect().bottom > 0),
  };
}

function summary(waiting, shown, complete) {
  if (!complete) return `${count(waiting, "turn")} known to wait. Not every replica can be reached.`;
  if (!waiting) return "None waiting. Safety-critical turns pause here when their workers disagree.";
  return `${count(waiting, "turn")} waiting for a verdict${shown < waiting ? `, ${shown} shown` : ""}`;
}
