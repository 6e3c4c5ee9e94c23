// The card of one finished turn: two lines in the list, which open into the whole story.

import { answers, disputedFields } from "./answers.js";
import { chips } from "./chips.js";
import { conversation } from "./conversation.js";
import { el, sign, titled } from "./dom.js";
import { fate, outcome, remarks, why } from "./explain.js";
import { createFeedback } from "./feedback.js";
import { count, dollars, duration, moment } from "./format.js";
import { storage, wholeTurn } from "./history.js";
import { failed, rewritten, voters } from "./record.js";
import { badge, timeline } from "./timeline.js";

// More than fits the one line that each is shown on.
const HEADLINE_CHARS = 200;
const MAX_SIGNS = 12;

export function turnCard(turn, { open = false } = {}) {
  const card = el("details.card.turn", summary(turn));
  const link = `#${new URLSearchParams({ turn: turn.id })}`;
  card.dataset.id = turn.id;
  // Most cards are never opened, so the rest is fetched and laid out only when one is.
  async function fill() {
    const whole = await wholeTurn(turn.id).catch(() => turn);
    const redrawSummary = () => card.firstChild.replaceChildren(...summary(whole).children);
    redrawSummary();
    card.append(story(whole, link, redrawSummary));
  }
  card.addEventListener("toggle", fill, { once: true });
  card.addEventListener("toggle", () => {
    // The address names the open turn, so that a reload brings it back.
    if (card.open) history.replaceState(null, "", link);
    else if (location.hash === link) history.replaceState(null, "", location.pathname + location.search);
  });
  card.open = open;
  return card;
}

function summary(turn) {
  const winner = rewritten(turn) ? null : turn.workers.find(({ name }) => name === turn.winner);
  const answer = failed(turn) ? null : (turn.shipped ?? winner?.answer);
  const [headline, below] = turn.question ? [turn.question, answer ?? why(turn)] : [answer ?? why(turn)];
  const signs = turn.workers.slice(0, MAX_SIGNS).map((worker) => {
    const { glyph, words, tone } = fate(turn, worker);
    return titled(el(`span.fate.${tone}`, sign(glyph)), `${worker.name}: ${words}`);
  });
  const facts = [turn.model, turn.keyName, duration(turn.latency_ms), turn.cost > 0 && costOf(turn)];
  return el(
    "summary",
    el(turn.question || answer ? "h3" : "h3.untitled", el("bdi", headline.slice(0, HEADLINE_CHARS))),
    el("div.chips", chips(turn), el(`span.chip.${failed(turn) ? "bad" : "winner"}`, outcome(turn))),
    el("p.reply", el("span.signs", signs), below && el("bdi.said", below.slice(0, HEADLINE_CHARS))),
    factsLine([...facts, moment(turn.created)]),
  );
}

function story(turn, link, onFeedback) {
  const feedback = storage.keepText && voters(turn).length ? createFeedback(turn, onFeedback) : null;
  const spent = [count(turn.total_tokens, "token"), turn.cost === null ? "price unknown" : costOf(turn)];
  const anchor = titled(Object.assign(el("a", el("code", turn.id)), { href: link }), "A link to this turn");
  return el(
    "div.story",
    turn.conversation && !isOnlyTheHeadline(turn) && conversation(turn.conversation),
    el(
      "div",
      el("p.why", why(turn)),
      remarks(turn).map((remark) => el("p.remark", remark)),
    ),
    timeline(turn),
    disputedFields(turn),
    answers(
      turn,
      (worker) => badge(turn, worker),
      (worker) => feedback?.toggle(worker),
    ),
    keepingHint(turn),
    el("footer", feedback?.form, factsLine([...spent, anchor])),
  );
}

function isOnlyTheHeadline({ conversation: [first, ...others] }) {
  return (
    !others.length &&
    first.role === "user" &&
    first.content.length <= HEADLINE_CHARS &&
    !/\n/.test(first.content)
  );
}

const costOf = ({ cost, cost_estimated: estimated }) =>
  cost ? `${estimated ? "about " : ""}${dollars(cost)}` : "no cost";

const factsLine = (parts) =>
  el(
    "p.facts",
    parts.filter(Boolean).map((part) => el("bdi", part)),
  );

function keepingHint(turn) {
  if (!storage.keepText)
    return el("p.hint", "The journal is off, so this turn is not kept and takes no feedback.");
  if (turn.text_kept !== false) return null;
  const state = turn.replies
    ? "This text is not kept, and goes when the page closes."
    : "This turn's text was not kept.";
  const setting = el("code", storage.keepText === "never" ? 'keep_text = "flagged"' : 'keep_text = "all"');
  const orAll = storage.keepText === "never" && [" or ", el("code", '"all"')];
  const how = [
    " To keep what is asked and answered, set ",
    setting,
    orAll,
    " under ",
    el("code", "[journal]"),
    ".",
  ];
  return el("p.hint", state, storage.keepText !== "all" && how);
}
