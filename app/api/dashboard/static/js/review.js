// The card of one paused turn: the question, each whole answer, the time left and the verdict's buttons.

import { el, setText } from "./dom.js";
import { countdown, textOf } from "./format.js";
import { answer, dissentChip } from "./turn.js";

/** `submit(verdict)` resolves to whether the verdict was given, and throws if the gateway refused it. */
export function reviewCard(turn, submit) {
  const clock = Object.assign(el("span.chip.gate"), { role: "timer" });
  const note = Object.assign(el("p.note"), { role: "status", tabIndex: -1 });
  let sending = false;
  let endedAt = null;

  function end(words) {
    if (endedAt !== null) return;
    endedAt = performance.now();
    setText(note, words);
    setText(clock, "Closed");
    if (node.contains(document.activeElement)) note.focus({ preventScroll: true });
    for (const button of node.querySelectorAll("button")) button.disabled = true;
    node.classList.add("ended");
  }

  async function give(verdict, done) {
    if (sending) return;
    sending = true;
    try {
      if (await submit(verdict)) end(done);
    } catch (error) {
      if (error.status === 404) end(error.message);
      else setText(note, error.message);
    } finally {
      sending = false;
    }
  }

  function button(kind, words, verdict, done) {
    const made = el(kind, words);
    made.addEventListener("click", () => give(verdict, done));
    return made;
  }

  const answers = turn.workers
    .filter((worker) => worker.message)
    .map(({ name, tier, message }) => {
      const pick = button("button", "Ship this answer", { worker: name }, `Shipped the answer of ${name}.`);
      pick.ariaLabel = `Ship this answer, by ${name}`;
      return answer(name, el("span.tier", tier), textOf(message), pick);
    });
  const reject = button("button.danger", "Reject all", { reject: true }, "Rejected: nothing was shipped.");
  const question = Object.assign(el("div.text.question", turn.question), { tabIndex: 0, dir: "auto" });
  const node = el(
    "article.card.review",
    el("header", el("h3", "Paused turn · ", el("bdi", turn.model)), dissentChip(turn), clock),
    question,
    el("div.answers", answers),
    el("footer", reject, note, el("p.facts", el("code", turn.id))),
  );

  return {
    node,
    endedForMs: () => (endedAt === null ? 0 : performance.now() - endedAt),
    showTimeLeft(gatewayNowMs) {
      if (endedAt === null) setText(clock, `${countdown(turn.expires_at * 1000 - gatewayNowMs)} left`);
    },
    leftQueue() {
      // A poll can show the effect of this page's own verdict before the reply to it comes.
      if (!sending) end("No longer waiting: it was decided elsewhere, timed out, or its caller left.");
    },
  };
}
