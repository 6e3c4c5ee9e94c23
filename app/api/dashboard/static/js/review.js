// The card of one paused turn: the conversation, each whole answer, the time left and the verdict's buttons.

import { answers, disputedFields } from "./answers.js";
import { chips } from "./chips.js";
import { conversation } from "./conversation.js";
import { button, el, liveNote, say, setText } from "./dom.js";
import { remarks } from "./explain.js";
import { countdown } from "./format.js";

// A guess: a tap this soon after a card appears or moves was meant for what stood there before.
const SETTLE_MS = 700;
// The gateway's limit.
const NOTE_CHARS = 2000;

/** `submit(verdict)` resolves to whether the verdict was given, and throws if the gateway refused it. */
export function reviewCard(turn, submit) {
  const clock = Object.assign(el("span.chip.gate"), { role: "timer" });
  const note = Object.assign(el("input"), {
    placeholder: "A note to keep with the verdict",
    maxLength: NOTE_CHARS,
  });
  const problem = liveNote();
  const outcome = Object.assign(el("p.outcome"), { role: "status", tabIndex: -1 });
  const expiresAtMs = turn.expires_at * 1000;
  let sending = false;
  let closedAt = null;
  const isOpen = () => closedAt === null;

  function setDisabled(disabled) {
    for (const control of node.querySelectorAll("button, input")) control.disabled = disabled;
  }

  function pauseButtons() {
    setDisabled(true);
    setTimeout(() => setDisabled(!isOpen()), SETTLE_MS);
  }

  function close(words) {
    if (!isOpen()) return;
    closedAt = performance.now();
    setText(outcome, words);
    setText(clock, "Closed");
    if (node.contains(document.activeElement)) outcome.focus({ preventScroll: true });
    setDisabled(true);
    node.classList.add("closed");
  }

  async function give(verdict, done) {
    if (sending) return;
    sending = true;
    try {
      if (await submit({ ...verdict, note: note.value.trim() || undefined })) close(done);
    } catch (error) {
      if (error.status === 404) close(error.message);
      else say(problem, error.message, { bad: true });
    } finally {
      sending = false;
    }
  }

  function pickButton({ name }) {
    const pick = () => give({ worker: name }, `Shipped the answer of ${name}.`);
    return Object.assign(button("button", "Ship this answer", pick), {
      ariaLabel: `Ship this answer, by ${name}`,
    });
  }

  note.ariaLabel = note.placeholder;
  const reject = button("button.danger", "Reject all", () =>
    give({ reject: true }, "Rejected: nothing was shipped."),
  );
  const heading = el("h3", "Paused turn · ", el("bdi", turn.model));
  const node = el(
    "article.card.review",
    el("header", heading, clock, el("div.chips", chips({ ...turn, p_correct: null }))),
    conversation(turn.conversation),
    remarks(turn).map((remark) => el("p.remark", remark)),
    disputedFields(turn),
    answers(turn, (worker) => el("span.tier", worker.tier), pickButton),
    el("footer", el("div.verdict", note, reject, el("p.facts", el("code", turn.id)), problem), outcome),
  );
  pauseButtons();

  return {
    node,
    expiresAtMs,
    isOpen,
    pauseButtons,
    closedForMs: () => (isOpen() ? 0 : performance.now() - closedAt),
    showTimeLeft(gatewayNowMs) {
      if (isOpen()) setText(clock, `${countdown(expiresAtMs - gatewayNowMs)} left`);
    },
    leftQueue() {
      // A poll can show the effect of this page's own verdict before the reply to it comes.
      if (!sending) close("No longer waiting: it was decided elsewhere, timed out, or its caller left.");
    },
  };
}
