// The controls that tell the gateway which of a turn's answers were right.

import { json } from "./api.js";
import { button, el, liveNote, say, sign } from "./dom.js";
import { listed } from "./format.js";
import { voters } from "./record.js";

/** Returns `toggle(worker)`, which gives the button for one voter's answer, and the `form` under them all. */
export function createFeedback(turn) {
  const note = liveNote();
  const toggles = new Map(voters(turn).map((worker) => [worker.name, toggleFor(worker)]));
  const none = button("button", "None is right", () => send(() => ({ right: [] })));
  let sent = Promise.resolve();

  function toggleFor(worker) {
    const made = button("button", [sign("✓"), "Right"], () => send(() => ({ right: toggled(worker) })));
    return Object.assign(made, { ariaLabel: `Right: the answer of ${worker.name}` });
  }

  /** Those who gave the same answer are right with it. Left out, they would be learnt as wrong. */
  function toggled(worker) {
    const right = turn.feedback?.right ?? [];
    if (right.includes(worker.name)) return right.filter((name) => name !== worker.name);
    const said = ({ name, answer }) => answer ?? turn.replies?.get(name) ?? Symbol();
    const isSame = (other) => other === worker || (other.agrees && worker.agrees) || said(other) === said(worker);
    return [...new Set([...right, ...voters(turn).filter(isSame).map(({ name }) => name)])];
  }

  /** One at a time, each made from the outcome of the last, since the latest replaces those before it. */
  function send(makeBody) {
    sent = sent.then(async () => {
      try {
        turn.feedback = await json(`mesh/turns/${encodeURIComponent(turn.id)}/feedback`, { body: makeBody() });
        show();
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

function summary({ right, unsure, teaches }) {
  const who = right.length ? `${listed(right)} ${right.length > 1 ? "were" : "was"} right` : "none was right";
  const doubt = unsure?.length ? ` The rules could not place ${listed(unsure)}.` : "";
  return `Feedback saved: ${who}.${doubt} ${teaches ? "The mesh learns from it." : "It does not teach the mesh."}`;
}
