// The card of one finished turn, and the parts of it that a paused turn shares.

import { el, sign, titled } from "./dom.js";
import { failed, outcome, why } from "./explain.js";
import { count, duration, percent, textOf } from "./format.js";
import { badge, timeline } from "./timeline.js";

// More than fits the one line that it is shown on.
const HEADLINE_CHARS = 200;

/** `turn` is a record with `seenAt`, and with `question` if it was asked from this page. */
export function turnCard(turn, { open = false } = {}) {
  const shipped = turn.output ? textOf(turn.output) : "";
  const headline = (turn.question ?? shipped).slice(0, HEADLINE_CHARS) || "No answer";
  const kind = el(`span.chip.${failed(turn) ? "bad" : "winner"}`, outcome(turn));
  const card = el(
    "article.card.turn",
    el("header", kind, el("h3", el("bdi", headline)), dissentChip(turn)),
    el("p.why", why(turn)),
    timeline(turn),
    el("footer", answersOnDemand(turn, shipped, open), facts(turn)),
  );
  card.dataset.id = turn.id;
  return card;
}

export function dissentChip(turn) {
  if (turn.dissent_ratio === null) return null;
  const words = `Dissent ${percent(turn.dissent_ratio)}${turn.complete ? "" : ", partial vote"}`;
  if (!turn.needs_review) return el("span.chip", words);
  return titled(el("span.chip.differs", sign("▲"), `${words}, flagged`), "This turn needs review");
}

/** One column of the answers that stand side by side. */
export function answer(name, label, text, action) {
  // Focusable, so that a long answer can be scrolled from the keyboard.
  const body = Object.assign(el("div.text", text), { tabIndex: 0, dir: "auto" });
  return el("div.answer", el("div.answer-head", el("bdi.name", name), label), body, action);
}

function facts(turn) {
  const parts = [turn.model, duration(turn.latency_ms), count(turn.total_tokens, "token")];
  const time = turn.seenAt.toLocaleTimeString([], { hourCycle: "h23" });
  return el("p.facts", [...parts, time].map((part) => el("bdi", part)), el("code", turn.id));
}

/** Most cards are never opened, so their answers are laid out only when one is. */
function answersOnDemand(turn, shipped, open) {
  if (!turn.agent_count && !shipped) return null;
  const details = el("details", el("summary", turn.agent_count > 1 ? "Compare answers" : "Show answer"));
  details.addEventListener("toggle", () => details.append(answers(turn, shipped)), { once: true });
  details.open = open;
  return details;
}

function answers(turn, shipped) {
  // What these decisions ship is no worker's own reply, so it gets a column of its own.
  const rewritten = ["synthesis", "weighted"].includes(turn.decision);
  const voters = turn.workers.filter((worker) => worker.status === "answered");
  const texts = new Map(Object.entries(turn.excerpts));
  if (!rewritten) texts.set(turn.winner, shipped);
  const columns = voters.map((worker) => {
    const text = worker.message ? textOf(worker.message) : (texts.get(worker.name) ?? worker.answer);
    return answer(worker.name, badge(turn, worker), text);
  });
  return el("div.answers", rewritten && answer("Shipped", null, shipped), columns);
}
