// The voters' answers side by side, with their differences marked, and the fields that they dispute.

import { differences } from "./diff.js";
import { el, scrollBox, sign } from "./dom.js";
import { dollars, listed, percent } from "./format.js";
import { rewritten, voters } from "./record.js";
import { richText } from "./text.js";

// Guesses. Long answers that share less than this much wording would be marked all over, which shows nothing.
const LONG_CHARS = 200;
const LEAST_SHARED = 0.4;

/** `label(worker)` and `action(worker)` give what stands beside a voter's name and under its answer. */
export function answers(turn, label, action) {
  const base =
    voters(turn).find(({ name }) => name === turn.winner) ?? voters(turn).find(({ agrees }) => agrees);
  const marks = marksOf(turn, base ?? voters(turn)[0]);
  const columns = voters(turn).map((worker) => {
    const text = turn.replies?.get(worker.name) ?? worker.answer;
    const isUnmarked = marks.get(worker) === null;
    return column(
      worker.agrees && worker !== base ? "div.answer.agreeing" : "div.answer",
      [el("bdi.name", worker.name), label(worker)],
      text != null && scrollBox("div.text", richText(text, marks.get(worker) ?? [])),
      worker.cut_off && el("p.fate.bad", sign("✂"), "Cut off before its end"),
      isUnmarked && el("p.quiet", "Worded too differently to mark."),
      el("div.answer-foot", action(worker), worker.cost > 0 && el("span.quiet", dollars(worker.cost))),
    );
  });
  const shipped =
    rewritten(turn) &&
    turn.shipped !== undefined &&
    column(
      "div.answer",
      el("span.fate.winner", sign("★"), "Shipped"),
      scrollBox("div.text", richText(turn.shipped)),
    );
  return el("div.answers", shipped, columns);
}

const column = (kind, head, ...body) => el(kind, el("div.answer-head", head), body);

/** Each is compared with the base, and the base with those that do not agree. Null: too much to mark. */
function marksOf(turn, base) {
  const marks = new Map([[base, []]]);
  const baseText = turn.replies?.get(base?.name);
  for (const worker of voters(turn)) {
    const text = turn.replies?.get(worker.name);
    if (worker === base || !baseText || !text) continue;
    const [inBase, inOther] = differences(baseText, text);
    const changed = [...inBase, ...inOther].reduce((sum, [start, end]) => sum + end - start, 0);
    const total = baseText.length + text.length;
    const isNoise = total > 2 * LONG_CHARS && 1 - changed / total < LEAST_SHARED;
    marks.set(worker, isNoise ? null : inOther);
    if (!isNoise && !worker.agrees) marks.set(base, marks.get(base).concat(inBase));
  }
  return marks;
}

export const disputed = (turn) =>
  Object.entries(turn.fields ?? {}).filter(([, field]) => field.dissent_ratio > 0);

export function disputedFields(turn) {
  if (!disputed(turn).length) return null;
  const rows = disputed(turn).map(([path, { dissent_ratio: ratio, values }]) => {
    const votes = (values ?? []).map(({ value, workers }) =>
      el("li", el("code", JSON.stringify(value)), " ", el("bdi.quiet", listed(workers))),
    );
    return el("tr", el("th", el("code", path)), el("td", percent(ratio)), el("td", el("ul", votes)));
  });
  const head = el(
    "tr",
    el("th", "Disputed field"),
    el("th", "Dissent"),
    el("th", "Values, and who gave them"),
  );
  return el("table.fields", el("thead", head), el("tbody", rows));
}
