// The panel of one mesh's workers: their health and track records.

import { byId, el, setOptions, sign, spanning, titled } from "./dom.js";
import { percent } from "./format.js";

/** Returns the function that updates it from the gateway's meshes. */
export function createWorkers() {
  const select = byId("workers-mesh");
  let meshes = [];
  let drawn = "";

  function draw() {
    const mesh = meshes[select.selectedIndex];
    if (!mesh || JSON.stringify(mesh) === drawn) return;
    drawn = JSON.stringify(mesh);
    byId("worker-list").replaceChildren(...panel(mesh));
  }

  select.addEventListener("change", draw);
  return (latest) => {
    meshes = latest;
    setOptions(select, meshes.map((mesh) => mesh.name));
    select.hidden = meshes.length < 2;
    draw();
  };
}

function panel(mesh) {
  if (!mesh.workers.length) return [el("p.quiet", "No worker has come up yet. Each joins when it answers.")];
  return [
    el("p.quiet", policy(mesh)),
    el("ul.workers", mesh.workers.map(workerRow)),
    el("p.quiet", "Track record: how often another worker has lately given the same answer."),
  ];
}

function policy({ policy, gate_armed: armed }) {
  const gate = armed ? `The gate waits up to ${policy.strong_patience} s.` : "The gate is off.";
  const waiting = policy.safety_critical || policy.wait_for_all ? "Waits for every worker." : gate;
  return `Strategy: ${policy.strategy}${policy.safety_critical ? ", safety-critical" : ""}. ${waiting}`;
}

function workerRow(worker) {
  const health = worker.up
    ? el("span.fate.good", sign("●"), "Up")
    : el("span.fate.bad", sign("✕"), "Down");
  const traits = [
    worker.strong ? "strong" : worker.tier,
    worker.params_b && `${Number(worker.params_b.toPrecision(3))}B`,
    worker.context_length && `${worker.context_length.toLocaleString("en")} context`,
    worker.in_flight && `${worker.in_flight} in flight`,
  ];
  const score = worker.track_record;
  const record =
    score === null
      ? el("p.quiet", "No track record yet")
      : el("div.record", el("div.meter", spanning(el("span"), 0, score)), percent(score));
  return el(
    "li",
    el("div.worker-head", el("bdi.name", worker.name), health),
    el("p.quiet", traits.filter(Boolean).join(" · ")),
    titled(record, "Track record"),
  );
}
