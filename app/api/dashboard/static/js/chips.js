// The small labels that say how far a turn's answer can be trusted.

import { disputed } from "./answers.js";
import { el, sign, titled } from "./dom.js";
import { count, percent } from "./format.js";

export function chips(turn) {
  const fields = disputed(turn).map(([path]) => path);
  const chip = (tone, words, meaning) => titled(el(`span.chip.${tone}`, words), meaning);
  return [
    turn.feedback && chip("good", "Labelled", "It has feedback"),
    turn.degraded && chip("gate", "Degraded", "No big worker backs this answer"),
    turn.agreement === "unsure" &&
      chip("unsure", "Unsure", "It is not known whether some answers are the same"),
    fields.length > 0 && chip("differs", `${count(fields.length, "field")} disputed`, fields.join(", ")),
    turn.p_correct != null &&
      chip("plain", `${percent(turn.p_correct)} likely right`, "Learnt from feedback"),
    dissentChip(turn),
  ];
}

function dissentChip({ dissent_ratio: ratio, complete, needs_review: flagged }) {
  const dissent = ratio !== null && `Dissent ${percent(ratio)}${complete ? "" : ", partial vote"}`;
  if (!flagged) return dissent && el("span.chip", dissent);
  const words = dissent ? `${dissent}, flagged` : "Flagged";
  return titled(el("span.chip.differs", sign("▲"), words), "This turn needs review");
}
