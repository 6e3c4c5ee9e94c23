// The controls that tell the gateway which of a turn's answers were right.

import { json } from "./api.js";
import { button, el, liveNote, say } from "./dom.js";
import { listed } from "./format.js";
import { voters } from "./record.js";

// A guess. A longer short form may be only the start of an answer, which different answers can share.
const WHOLE_SHORT_FORM_CHARS = 40;

/** Returns `toggle(worker)`, which gives the button for one voter's answer, and the `form` under them all. */
export function createFeedback(turn, onSaved) {
  const note = liveNote();
  const toggles = new Map(voters(turn).map((worker) => [worker.name, toggleFor(worker)]));
  const none = button("button", "None is right", () => send(() => ({ right: [] })));
  let sent = Promise.resolve();

  function toggleFor(worker) {
    const made = button("button", "Mark right", () => send(() => ({ right: toggled(worker) })));
    return Object.assign(made, { ariaLabel: `Mark right: the answer of ${worker.name}` });
  }

  /** Those who gave the same answer are right with it. Left out, they would be learnt as wrong. */
  function toggled(worker) {
    const right = turn.feedback?.right ?? [];
    if (right.includes(worker.name)) return right.filter((name) => name !== worker.name);
    const isSame = (other) => other === worker || areKnownTheSame(turn, worker, other);
    return [
      ...new Set([
        ...right,
        ...voters(turn)
          .filter(isSame)
          .map(({ name }) => name),
      ]),
    ];
  }

  /** One at a time, each made from the outcome of the last, since the latest replaces those before it. */
  function send(makeBody) {
    sent = sent.then(async () => {
      try {
        turn.feedback = await json(`mesh/turns/${encodeURIComponent(turn.id)}/feedback`, {
          body: makeBody(),
        });
        show();
        onSaved();
      } catch (error) {
        say(note, `Not saved. ${error.message}`, { bad: true });
      }
    });
  }

  function show() {
    const right = turn.feedback?.right;
    for (const [name, toggle] of toggles) toggle.ariaPressed = String(right?.includes(name) ?? false);
    none.ariaPressed = String(right?.length === 0);
    say(note, turn.feedback ? summary(turn.feedback) : "");
  }

  const typed = Object.assign(el("input"), { required: true, placeholder: "The right answer" });
  typed.ariaLabel = typed.placeholder;
  const form = el("form.feedback", none, typed, el("button", "Save"), note);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send(() => ({ answer: typed.value }));
  });
  show();
  return { toggle: (worker) => toggles.get(worker.name), form };
}

function areKnownTheSame(turn, a, b) {
  if (a.agrees || b.agrees) return a.agrees === b.agrees;
  const text = turn.replies?.get(a.name);
  if (text !== undefined && text === turn.replies.get(b.name)) return true;
  return Boolean(a.answer) && a.answer.length <= WHOLE_SHORT_FORM_CHARS && a.answer === b.answer;
}

function summary({ right, unsure, teaches }) {
  const who = right.length ? `${listed(right)} ${right.length > 1 ? "were" : "was"} right` : "none was right";
  const doubt = unsure?.length ? ` The rules could not place ${listed(unsure)}.` : "";
  const effect = teaches ? "The mesh learns from it." : "It does not teach the mesh.";
  return `Feedback saved: ${who}.${doubt} ${effect}`;
}
