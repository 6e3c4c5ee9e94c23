// A turn drawn against time: one bar for each worker, with the gate's hold as a band across them.

import { el, sign, spanning, titled } from "./dom.js";
import { fate, heldMs } from "./explain.js";
import { duration } from "./format.js";

export function timeline(turn) {
  const votedMs = Math.max(0, ...turn.workers.map((worker) => worker.latency_ms ?? 0));
  // A reviewer's minutes would squeeze the workers' seconds to nothing, so only a synthesis extends the axis.
  const endMs = turn.decision === "synthesis" ? turn.latency_ms : votedMs;
  const place = (node, fromMs, toMs) => spanning(node, fromMs / (endMs || 1), toMs / (endMs || 1));
  const track = (...bars) =>
    el("div.track", heldMs(turn) > 0 && place(el("span.band"), ...turn.held_ms), bars);

  const rows = turn.workers.map((worker) => {
    const { tone } = fate(turn, worker);
    const took = worker.latency_ms === null ? "" : duration(worker.latency_ms);
    const label = [el("bdi.name", worker.name), " ", el("span.tier", worker.tier)];
    const lane = titled(track(...bars(worker, place)), moments(worker));
    return row(tone, label, lane, took, verdict(turn, worker));
  });
  if (turn.decision === "synthesis") {
    const bar = place(el("span.bar.writing"), votedMs, endMs);
    rows.push(row("winner", "Synthesis", track(bar), duration(endMs), el("bdi.said", `by ${turn.winner}`)));
  }
  if (heldMs(turn)) rows.push(gateRow(turn, track(place(el("span.bracket"), ...turn.held_ms))));
  return Object.assign(el("ul.timeline", rows), { ariaLabel: "Timeline" });
}

/** What became of a worker, in a sign and a word. */
export function badge(turn, worker) {
  const { glyph, words, tone } = fate(turn, worker);
  return el(`span.fate.${tone}`, sign(glyph), words);
}

function row(tone, label, track, time, result) {
  return el(`li.lane.${tone}`, el("div.who", label), track, el("div.took", time), el("div.result", result));
}

function gateRow(turn, track) {
  const end = { expired: "then expired", strong_failed: "then released" }[turn.gate];
  const held = el("span.fate.gate", sign("◆"), `Held ${duration(heldMs(turn))}`);
  const result = [held, end && el("span.said", end)];
  return row("gate", el("span.name", "Gate"), track, duration(turn.held_ms[1]), result);
}

function bars({ asked_ms: asked, first_token_ms: first, latency_ms: ended }, place) {
  if (asked === null || ended === null) return [];
  const rest = el(first === null ? "span.stop" : "span.bar.writing");
  return [place(el("span.bar.waiting"), asked, first ?? ended), place(rest, first ?? ended, ended)];
}

function moments(worker) {
  const times = { Asked: worker.asked_ms, "First token": worker.first_token_ms, Ended: worker.latency_ms };
  const known = Object.entries(times).filter(([, ms]) => ms !== null);
  return known.map(([what, ms]) => `${what} at ${duration(ms)}`).join("\n");
}

function verdict(turn, worker) {
  const said = worker.answer ?? fate(turn, worker).detail ?? "";
  return [badge(turn, worker), titled(el("bdi.said", said), said)];
}
