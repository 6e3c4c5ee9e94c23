// The spread of dissent over the latest turns that this page has seen.

import { byId, el, spanning, throttled } from "./dom.js";
import { failed } from "./explain.js";
import { count, percent } from "./format.js";

// Guesses: enough turns for a steady shape, and as often as figures can be read.
const WINDOW_TURNS = 1000;
const DRAW_EVERY_MS = 1000;
// No dissent has a bin of its own, and the rest are quarters.
const BINS = ["0%", "≤25%", "≤50%", "≤75%", "≤100%"];

/** Returns the function that takes in one turn. */
export function createSpread() {
  const turns = [];
  const draw = throttled(() => byId("spread").replaceChildren(...panel(turns)), DRAW_EVERY_MS);
  byId("spread").append(...panel(turns));
  return (turn) => {
    const kept = { ratio: turn.dissent_ratio, flagged: turn.needs_review, held: turn.held_ms !== null };
    if (turns.push({ ...kept, failed: failed(turn) }) > WINDOW_TURNS) turns.shift();
    draw();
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
  return [
    meaning,
    el("ol.histogram", columns),
    el("dl.shares", share("Flagged", "flagged"), share("Gate held", "held"), share("Failed", "failed")),
    el("p.quiet", `Last ${count(turns.length, "turn")}${remark}.`),
  ];
}
