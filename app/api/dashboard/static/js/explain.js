// A turn's record in plain words.

import { count, duration } from "./format.js";

const DECISIONS = {
  consensus: "Consensus",
  strong: "Strong worker",
  best_available: "Best available",
  synthesis: "Synthesis",
  reducer: "Reducer",
  confidence: "Most confident",
  weighted: "Weighted mean",
  first_done: "First done",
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
};

const FAILURES = {
  400: "the request was refused",
  422: "the workers disagreed and no reviewer picked an answer",
  429: "every worker was rate limited",
  499: "the caller left",
  502: "no worker gave a whole, usable answer",
  503: "the vote lacked its quorum",
};

export const failed = (turn) => turn.status !== 200;

export const heldMs = (turn) => (turn.held_ms ? turn.held_ms[1] - turn.held_ms[0] : 0);

export function outcome(turn) {
  if (failed(turn)) return `Failed ${turn.status}`;
  return turn.strategy === "direct" ? "Direct" : (DECISIONS[turn.decision] ?? turn.decision);
}

/** What became of a worker: a sign, words, and a tone for the stylesheet. */
export function fate(turn, worker) {
  if (worker.name === turn.winner) return { glyph: "★", words: "Winner", tone: "winner" };
  if (worker.status === "answered") {
    // With nothing shipped there is nothing to agree with.
    if (failed(turn)) return { glyph: "●", words: "Answered", tone: "plain" };
    if (worker.agrees) return { glyph: "✓", words: "Agrees", tone: "good" };
    return { glyph: "≠", words: "Differs", tone: "differs" };
  }
  const detail = FAULTS[worker.reason] ?? worker.reason?.replaceAll("_", " ");
  if (worker.status === "cancelled") return { glyph: "–", words: "Cancelled", tone: "idle" };
  if (worker.status === "skipped") {
    return { glyph: "–", words: "Skipped", tone: "idle", detail: detail ?? "not needed" };
  }
  const words = { timeout: "Timed out", unusable: "Unusable" }[worker.status] ?? "Failed";
  return { glyph: "✕", words, tone: "bad", detail };
}

/** One sentence on why this answer shipped, or why none did. */
export function why(turn) {
  if (failed(turn)) return `Nothing shipped because ${failure(turn)}.`;
  return `Shipped because ${[reason(turn), gateClause(turn)].filter(Boolean).join("; ")}.`;
}

function failure(turn) {
  const overflowed = turn.status === 400 && turn.workers.some((worker) => worker.reason === "no_room");
  return overflowed ? "the prompt was too long" : (FAILURES[turn.status] ?? "the turn failed");
}

function reason(turn) {
  const { winner, agent_count: voters } = turn;
  const backers = turn.workers.filter((worker) => worker.agrees).length;
  if (turn.strategy === "direct") return `the caller asked ${winner} by name, with no vote`;
  switch (turn.decision) {
    case "consensus":
      if (backers === voters) return voters === 2 ? "both voters agreed" : `all ${voters} voters agreed`;
      return `it won the vote, backed by ${backers} of ${voters} voters`;
    case "strong":
      return voters > backers
        ? `the strong worker outranks the ${count(voters - backers, "voter")} against it`
        : "the strong worker gave it and no voter opposed it";
    case "best_available":
      return voters > 1
        ? `no answer won the vote and that of ${winner} was the best in hand`
        : `${winner} gave the only usable answer in time`;
    case "synthesis":
      return `the drafts differed and ${winner} wrote one answer from them`;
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
  const held = turn.held_ms && `the gate held the small workers for ${duration(heldMs(turn))}`;
  switch (turn.gate) {
    case "strong_answered":
      return held && `${held} until ${turn.decision === "strong" ? "it" : "the strong one"} answered`;
    case "strong_failed":
      return held ? `${held} until the strong one failed` : "the strong worker gave no usable answer";
    case "expired":
      return held ? `${held}, then gave up on the strong one` : "the gate had already expired";
    case "bypassed":
      return "the gate did not wait for the strong worker";
    default:
      return null;
  }
}
