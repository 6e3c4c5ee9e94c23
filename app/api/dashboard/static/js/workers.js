// The panel of one mesh's workers: their health and track records, and the upstreams that have none yet.

import { byId, el, meter, setOptions, sign, titled } from "./dom.js";
import { faultWords } from "./explain.js";
import { percent } from "./format.js";

/** `onMesh(mesh)` gets the mesh on show. Returns the function that takes in the gateway's status. */
export function createWorkers(onMesh) {
  const select = byId("workers-mesh");
  let status;
  let drawn = "";

  function draw() {
    const shown = [status.meshes[select.selectedIndex], status.awaited_upstreams];
    if (JSON.stringify(shown) === drawn) return;
    drawn = JSON.stringify(shown);
    byId("worker-list").replaceChildren(panel(...shown));
    onMesh(shown[0]);
  }

  select.addEventListener("change", draw);
  return (latest) => {
    status = latest;
    setOptions(
      select,
      status.meshes.map((mesh) => mesh.name),
    );
    select.hidden = status.meshes.length < 2;
    draw();
  };
}

function panel(mesh, awaited) {
  if (!mesh) return el("p.quiet", "This key may use no mesh.");
  return el(
    "div",
    el(
      "p.quiet",
      mesh.workers.length ? policy(mesh) : "No worker has come up yet. Each joins when it answers.",
    ),
    el("ul.workers", mesh.workers.map(workerRow), awaited.map(awaitedRow)),
    mesh.workers.length > 0 &&
      el("p.quiet", "Bars show how often another worker has lately given the same answer."),
  );
}

function policy({ policy, gate_armed: armed, judge }) {
  const gate = armed ? `The gate waits through ${policy.strong_patience} s of silence.` : "The gate is off.";
  const waiting = policy.safety_critical || policy.wait_for_all ? "Waits for every worker." : gate;
  const strategy = `Strategy: ${policy.strategy}${policy.safety_critical ? ", safety-critical" : ""}.`;
  return `${strategy} ${waiting} ${judge ? `Judge: ${judge}.` : "No judge."}`;
}

const down = (words) => el("span.fate.bad", sign("✕"), words);

function awaitedRow({ address, reason }) {
  return el(
    "li.awaited",
    el("div.worker-head", el("bdi.name", address ?? "An upstream"), down("Down")),
    el("p.quiet", `No worker yet: ${reason ? faultWords(reason) : "it lists no model"}`),
  );
}

function health(worker) {
  if (!worker.up) return down("Down");
  return worker.rate_limited ? down("Rate limited") : el("span.fate.good", sign("●"), "Up");
}

function workerRow(worker) {
  const traits = [
    worker.strong ? "strong" : worker.tier,
    worker.params_b && `${Number(worker.params_b.toPrecision(3))}B`,
    worker.context_length && `${worker.context_length.toLocaleString("en")} context`,
    worker.in_flight && `${worker.in_flight} in flight`,
  ];
  const score = worker.track_record;
  const record = score === null ? el("p.quiet", "No track record yet") : meter(score, percent(score));
  return el(
    "li",
    el("div.worker-head", el("bdi.name", worker.name), health(worker)),
    el("p.quiet", traits.filter(Boolean).join(" · ")),
    titled(record, "Track record"),
  );
}
