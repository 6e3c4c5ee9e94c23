// Wires the connection to the parts of the page.

import { storedKey } from "./api.js";
import { connect } from "./connection.js";
import { byId, setText } from "./dom.js";
import { createFeed } from "./feed.js";
import { count } from "./format.js";
import { createKeyDialog } from "./key.js";
import { createPrompt } from "./prompt.js";
import { createQueue } from "./queue.js";
import { createSpread } from "./spread.js";
import { createWorkers } from "./workers.js";

const STATES = { live: "Live", lost: "Reconnecting…", locked: "Key needed" };

let state = null;
let admin = false;
let disconnect = null;
let onNextState = null;

const askForKey = createKeyDialog(reconnect);
const feed = createFeed();
const addToSpread = createSpread();
const showWorkers = createWorkers();
const offerMeshes = createPrompt(feed.feature);
const showReviews = createQueue(async () => admin || askForKey("admin"));

function setState(next) {
  if (state === "live" && next === "lost") feed.noteOutage();
  document.body.dataset.connection = state = next;
  setText(byId("connection"), STATES[state]);
  onNextState?.();
}

function setAdmin(isAdmin) {
  admin = isAdmin;
  setText(byId("key-button"), admin ? "Admin key" : storedKey.get() ? "Change key" : "Add key");
}

/** Resolves once the event stream is open or has failed, so that a verdict's turn is not missed. */
function reconnect() {
  disconnect?.();
  setAdmin(false);
  disconnect = connect({
    live: () => setState("live"),
    lost: () => setState("lost"),
    locked() {
      storedKey.forget();
      setAdmin(false);
      setState("locked");
      askForKey("access");
    },
    status(status) {
      setAdmin(status.admin);
      setText(byId("in-flight"), `${count(status.turns_in_flight, "turn")} in flight`);
      showWorkers(status.meshes);
      offerMeshes(status.meshes);
    },
    turn(turn) {
      feed.add(turn);
      addToSpread(turn);
    },
    missed: feed.noteMissed,
    reviews: (paused, aheadMs) => feed.keepingPlace(() => showReviews(paused, aheadMs)),
  });
  return new Promise((resolve) => (onNextState = resolve));
}

byId("key-button").addEventListener("click", () => {
  // A gateway that lets the page in without a key knows no keys but admins'.
  askForKey(state === "locked" || storedKey.get() ? "access" : "admin");
});
setText(byId("base-url"), new URL("v1", location.href).href);
reconnect();
