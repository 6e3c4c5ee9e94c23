// A turn's record in plain words.

import { count, duration, listed } from "./format.js";
import { failed, rewritten, voters } from "./record.js";

const DECISIONS = {
  consensus: "Consensus",
  strong: "Strong worker",
  best_available: "Best available",
  synthesis: "Synthesis",
  reducer: "Reducer",
  confidence: "Most confident",
  weighted: "Weighted mean",
  first_done: "First done",
  trusted: "Most trusted",
  merged: "Merged fields",
  review: "Reviewed",
};

const FAULTS = {
  no_room: "prompt too long",
  no_tools: "cannot use tools",
  no_images: "cannot see images",
  hung: "not answering",
  refused: "request refused",
  throttled: "rate limited",
  unauthorized: "key refused",
  upstream_error: "server error",
  malformed: "malformed reply",
  broken_off: "reply broke off",
  oversized: "reply too large",
  empty: "empty reply",
  bad_format: "not in the format asked for",
};

// For each cause of a turn that ships nothing: its label, and the end of "Nothing shipped because".
const CAUSES = {
  overflow: ["Too long", "the prompt was too long"],
  refused: ["Refused", "no worker would take the request"],
  throttled: ["Rate limited", "every worker was rate limited"],
  no_answer: ["No answer", "no worker gave a usable answer"],
  no_quorum: ["No quorum", "the vote lacked its quorum"],
  no_such_field: ["No such field", "no reply has a field that vote_on names"],
  relay_broke: ["Broke off", "the reply that was being streamed broke off"],
  unreviewed: ["Not reviewed", "the turn needed a person's verdict and got none"],
  rejected: ["Rejected", "a reviewer rejected every answer"],
  caller_left: ["Caller left", "the caller left"],
};

/** How long the gate held the small workers' answers. Under a millisecond it held nothing. */
export function heldMs(turn) {
  const ms = turn.held_ms ? turn.held_ms[1] - turn.held_ms[0] : 0;
  return ms < 1 ? 0 : ms;
}

export const faultWords = (fault) => FAULTS[fault] ?? fault.replaceAll("_", " ");

export function outcome(turn) {
  if (failed(turn)) return `${CAUSES[turn.error?.cause]?.[0] ?? "Failed"} · ${turn.status}`;
  return turn.strategy === "direct" ? "Direct" : (DECISIONS[turn.decision] ?? turn.decision);
}

/** What became of a worker: a sign, words, and a tone for the stylesheet. */
export function fate(turn, worker) {
  if (worker.status === "answered") return voterFate(turn, worker);
  const detail = worker.reason && faultWords(worker.reason);
  if (worker.status === "cancelled") return { glyph: "–", words: "Cancelled", tone: "idle" };
  if (worker.status === "skipped") {
    return { glyph: "–", words: "Skipped", tone: "idle", detail: detail ?? "not needed" };
  }
  const words = { timeout: "Timed out", unusable: "Unusable" }[worker.status] ?? "Failed";
  return { glyph: "✕", words, tone: "bad", detail };
}

function voterFate(turn, worker) {
  // With nothing shipped there is nothing to agree with.
  if (failed(turn)) return { glyph: "●", words: "Answered", tone: "plain" };
  const won = worker.name === turn.winner && !rewritten(turn);
  if (won) return { glyph: "★", words: "Winner", tone: "winner" };
  if (worker.agrees === null) return { glyph: "?", words: "Unsure", tone: "unsure" };
  if (worker.agrees) return { glyph: "✓", words: "Agrees", tone: "good" };
  return { glyph: "≠", words: "Differs", tone: "differs" };
}

/** One sentence on why this answer shipped, or why none did. */
export function why(turn) {
  if (!failed(turn)) return `Shipped because ${[reason(turn), gateClause(turn)].filter(Boolean).join("; ")}.`;
  const lead = turn.error?.cause === "relay_broke" ? "The turn failed" : "Nothing shipped";
  return `${lead} because ${CAUSES[turn.error?.cause]?.[1] ?? `of an error (${turn.error?.code})`}.`;
}

/** Further sentences, each on something that happened in this turn. */
export function remarks(turn) {
  const unsure = voters(turn).flatMap(({ name, agrees }) => (agrees === null ? [name] : []));
  const nobody = turn.judge ? `neither the rules nor the judge, ${turn.judge}, could` : "the rules could not";
  const { reviewer, note } = turn.review ?? {};
  return [
    turn.status === 400 && turn.error?.message,
    turn.degraded &&
      "Degraded: the strong worker gave no answer that counted, and no big worker backs this one.",
    turn.agreement === "judge" &&
      `The judge${turn.judge ? `, ${turn.judge},` : ""} settled which answers agree.`,
    turn.agreement === "unsure" &&
      unsure.length > 0 &&
      `Unsure: ${nobody} tell whether ${listed(unsure)} gave the same answer.`,
    turn.second_looks > 0 && `The most trusted worker was asked again ${count(turn.second_looks, "time")}.`,
    turn.decision === "synthesis" && "Agreement is with the best draft.",
    (reviewer || note) && `Reviewed${reviewer ? ` by ${reviewer}` : ""}${note ? `: “${note}”` : "."}`,
  ].filter(Boolean);
}

function reason(turn) {
  const { winner, agent_count: votes } = turn;
  const backers = voters(turn).filter((worker) => worker.agrees).length;
  const opponents = voters(turn).filter((worker) => worker.agrees === false).length;
  if (turn.strategy === "direct") return `the caller asked ${winner} by name, with no vote`;
  switch (turn.decision) {
    case "consensus":
      if (backers === votes) return votes === 2 ? "both voters agreed" : `all ${votes} voters agreed`;
      return `it won the vote, backed by ${backers} of ${votes} voters`;
    case "strong":
      if (opponents) return `the strong worker outranks the ${count(opponents, "voter")} against it`;
      return backers < votes
        ? "the strong worker gave it"
        : "the strong worker gave it and no voter opposed it";
    case "best_available":
      return votes > 1
        ? `no answer won the vote and that of ${winner} was the best in hand`
        : `${winner} gave the only usable answer in time`;
    case "trusted":
      return `feedback has taught the mesh to trust its backers most, ${backers} of ${votes} voters`;
    case "merged":
      return "each of its fields has the most votes";
    case "synthesis":
      return `${winner} wrote it from the workers' drafts`;
    case "reducer":
      return `a tool result goes to the strongest healthy worker alone, here ${winner}`;
    case "confidence":
      return `${winner} was the most confident`;
    case "weighted":
      return "it is the mean of the workers' numbers, weighted by confidence";
    case "first_done":
      return `${winner} was the first with a usable answer`;
    case "review":
      return `a reviewer picked the answer of ${winner}`;
    default:
      return `the ${turn.strategy} strategy chose ${winner}`;
  }
}

function gateClause(turn) {
  if (turn.decision === "review") return null;
  const held = heldMs(turn) && `the gate held the small workers for ${duration(heldMs(turn))}`;
  switch (turn.gate) {
    case "strong_answered":
      return held && `${held} until ${turn.decision === "strong" ? "it" : "the strong one"} answered`;
    case "strong_failed":
      return held ? `${held} until the strong one failed` : "the strong worker gave no usable answer";
    case "expired":
      return held ? `${held}, then gave up on the strong one` : "the strong worker had run past its patience";
    case "bypassed":
      return "the gate did not wait for the strong worker";
    default:
      return null;
  }
}
