// Wires the connection to the parts of the page.

import { storedKey } from "./api.js";
import { connect } from "./connection.js";
import { byId, setText } from "./dom.js";
import { createFeed } from "./feed.js";
import { count } from "./format.js";
import { remember, storage } from "./history.js";
import { createKeyDialog, forgetKey } from "./key.js";
import { createLearning } from "./learning.js";
import { createPrompt } from "./prompt.js";
import { createQueue } from "./queue.js";
import { createSpread } from "./spread.js";
import { createWorkers } from "./workers.js";

const STATES = { live: "Live", lost: "Reconnecting…", locked: "Key needed" };

let state = null;
let admin = false;
let hasShownAnything = false;
let disconnect = null;

const askForKey = createKeyDialog(reconnect);
const addToSpread = createSpread();
const feed = createFeed(addToSpread);
const queue = createQueue(async () => admin || askForKey("admin"));
const showWorkers = createWorkers(createLearning(() => askForKey("admin")));
const offerMeshes = createPrompt((turn) => {
  addToSpread([turn]);
  return feed.feature(turn);
});

function setState(next) {
  document.body.dataset.connection = state = next;
  setText(byId("connection"), STATES[state]);
  if (state !== "live") queue.showUnknown();
}

function showStatus(status) {
  const meshNames = status.meshes.map(({ name }) => name);
  admin = status.admin;
  Object.assign(storage, { keepText: status.journal?.keep_text ?? null, resultTtlS: status.result_ttl });
  setText(byId("key-button"), admin ? "Admin key" : storedKey.get() ? "Change key" : "Add key");
  setText(byId("in-flight"), `${count(status.turns_in_flight, "turn")} in flight`);
  byId("journal-off").hidden = Boolean(status.journal);
  showWorkers(status);
  offerMeshes(meshNames);
  feed.offerFilters(meshNames, status.key_names);
}

function showResults({ data, has_more: hasMore }, hasNewKey) {
  const turns = data.reverse().map(remember).filter(Boolean);
  addToSpread(turns);
  if (!hasShownAnything) return feed.reload().then(feed.followLink);
  if (hasNewKey) return feed.reload();
  if (state === "lost") feed.noteGap("Turns from while the page was disconnected may be missing.");
  if (hasMore) feed.noteGap("Turns are coming faster than the page reads them, so some are left out.");
  feed.add(turns);
}

function reconnect() {
  let hasNewKey = true;
  disconnect?.();
  disconnect = connect({
    update({ status, results, reviews }) {
      showStatus(status);
      showResults(results, hasNewKey);
      // Only one of the two lists can stay in place, and a tap on the wrong review does more harm.
      if (queue.hasOpenCardOnScreen()) queue.update(reviews);
      else feed.keepingPlace(() => queue.update(reviews));
      setState("live");
      [hasNewKey, hasShownAnything] = [false, true];
    },
    lost: () => setState("lost"),
    locked() {
      if (storedKey.get() || hasShownAnything) return forgetKey();
      setState("locked");
      askForKey("access");
    },
  });
}

byId("key-button").addEventListener("click", () => {
  // A gateway that lets the page in without a key knows no keys but admins'.
  askForKey(state === "locked" || storedKey.get() ? "access" : "admin");
});
setText(byId("base-url"), new URL("v1", location.href).href);
reconnect();
