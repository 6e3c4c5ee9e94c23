// The panel of what one mesh has learnt from labels, with the button that makes it forget.

import { request } from "./api.js";
import { byId, el, meter, say } from "./dom.js";
import { count, percent } from "./format.js";

/** `askForAdminKey()` resolves to whether one was given. Returns the function that shows a mesh. */
export function createLearning(askForAdminKey) {
  const [section, reset, note] = ["learning", "learning-reset", "learning-note"].map(byId);
  let shown;

  async function forget(name) {
    try {
      await request(`mesh/learning/${encodeURIComponent(name)}`, { method: "DELETE" });
    } catch (error) {
      if (error.status !== 403) say(note, error.message, { bad: true });
      else if (await askForAdminKey()) await forget(name);
    }
  }

  reset.addEventListener("click", () => {
    say(note, "");
    const labels = count(shown.learnt.labels, "label");
    if (confirm(`Make "${shown.name}" forget its ${labels}? This cannot be undone.`)) forget(shown.name);
  });

  return (mesh) => {
    shown = mesh;
    section.hidden = !mesh?.learnt;
    if (section.hidden) return;
    reset.hidden = !mesh.learnt.labels;
    byId("learnt").replaceChildren(...panel(mesh.learnt));
  };
}

function panel({ labels, workers, labels_for_weights: forWeights, labels_for_p_correct: forChance }) {
  if (!labels) return [el("p.quiet", "No labels yet. Open a turn and mark the answers that are right.")];
  const allWeights = Object.values(workers).reduce((sum, worker) => sum + worker.weight, 0);
  const rows = Object.entries(workers).map(([name, worker]) => {
    const record = el(
      "span.quiet",
      worker.labels ? `right ${worker.right} of ${worker.labels}` : "no labels yet",
    );
    const share = worker.weight / allWeights;
    return el(
      "li",
      el("div.worker-head", el("bdi", name), record),
      allWeights > 0 && meter(share, percent(share)),
    );
  });
  const next = [
    allWeights
      ? "Bars show each worker's share of the vote."
      : `Votes are weighted from ${forWeights} labels.`,
    labels < forChance && `Turns get a chance of being right from ${forChance} labels.`,
  ];
  return [
    el("p.quiet", `From ${count(labels, "label")}.`),
    el("ul.learnt", rows),
    el("p.quiet", next.filter(Boolean).join(" ")),
  ];
}
