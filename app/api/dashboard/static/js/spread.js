// The spread of dissent over the latest turns that this page has seen.

import { byId, el, spanning } from "./dom.js";
import { count, dollars, percent } from "./format.js";
import { failed } from "./record.js";

// A guess: enough turns for a steady shape.
const WINDOW_TURNS = 1000;
// No dissent has a bin of its own, and the rest are quarters.
const BINS = ["0%", "≤25%", "≤50%", "≤75%", "≤100%"];

/** Returns the function that takes in turns. One that comes twice counts once. */
export function createSpread() {
  const known = new Map();
  byId("spread").append(...panel([]));
  return (turns) => {
    if (!turns.length) return;
    for (const turn of turns) {
      const { dissent_ratio: ratio, needs_review: flagged, degraded, cost } = turn;
      known.set(turn.id, { ratio, flagged, degraded, cost, failed: failed(turn) });
      if (known.size > WINDOW_TURNS) known.delete(known.keys().next().value);
    }
    byId("spread").replaceChildren(...panel([...known.values()]));
  };
}

function panel(turns) {
  const meaning = el("p.quiet", "The share of the other voters who disagreed with the answer.");
  if (!turns.length) return [meaning, el("p.empty", "Its spread appears with the first turns.")];

  const ratios = turns.map((turn) => turn.ratio).filter((ratio) => ratio !== null);
  const counts = BINS.map((_, bin) => ratios.filter((ratio) => Math.ceil(ratio * 4) === bin).length);
  const tallest = Math.max(1, ...counts);
  const columns = counts.map((n, bin) =>
    el("li", el("span.quiet", BINS[bin]), spanning(el("span.column"), 0, n / tallest), el("b", n)),
  );
  const share = (label, trait) =>
    el("div", el("dt.quiet", label), el("dd", percent(turns.filter((t) => t[trait]).length / turns.length)));
  const unvoted = turns.length - ratios.length;
  const remark = unvoted ? `, ${unvoted} with no dissent figure` : "";
  const cost = turns.reduce((sum, turn) => sum + turn.cost, 0);
  const bound = turns.some((turn) => turn.cost === null) ? "at least " : "";
  return [
    meaning,
    el("ol.histogram", columns),
    el("dl.shares", share("Flagged", "flagged"), share("Degraded", "degraded"), share("Failed", "failed")),
    el(
      "p.quiet",
      `Of ${count(turns.length, "turn")}${remark}.`,
      cost > 0 && ` They cost ${bound}${dollars(cost)}.`,
    ),
  ];
}
