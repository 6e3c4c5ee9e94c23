// The dialog that asks for a key, and keeps one only after the gateway has accepted it.

import { json, storedKey } from "./api.js";
import { byId, setText } from "./dom.js";

const PURPOSES = {
  access: ["API key", "A key shows its own turns. An admin key shows everyone's."],
  admin: ["Admin key", "Only an admin key can give a verdict, or reset what a mesh has learnt."],
};

/** Starts the page afresh, so that nothing which the last key showed can stay, or arrive late. */
export function forgetKey() {
  storedKey.forget();
  location.reload();
}

/**
 * Returns `ask(purpose)`, which resolves to whether a key was given. An admin key may see all that the page
 * already shows, so it only calls `onAdminKey()`. Any other key starts the page afresh.
 */
export function createKeyDialog(onAdminKey) {
  const [dialog, input, problem] = ["key-dialog", "key-input", "key-error"].map(byId);
  let needsAdmin = false;

  async function objectionTo(key) {
    // The gateway has no other keys, and `fetch` cannot put every character in a header.
    if (!/^[!-~]+$/.test(key)) return "A key is printable ASCII without spaces.";
    try {
      const { admin } = await json("mesh/status", { key });
      return needsAdmin && !admin ? "That is not an admin key." : null;
    } catch (error) {
      return error.status === 401 ? "The gateway does not know that key." : error.message;
    }
  }

  byId("key-form").addEventListener("submit", async (event) => {
    event.preventDefault();
    const key = input.value.trim();
    const objection = await objectionTo(key);
    if (!dialog.open) return;
    if (objection) {
      setText(problem, objection);
      return input.select();
    }
    storedKey.set(key);
    dialog.close("accepted");
  });
  dialog.addEventListener("close", () => (input.value = ""));
  byId("key-close").addEventListener("click", () => dialog.close());
  byId("key-forget").addEventListener("click", forgetKey);

  return async (purpose) => {
    const [title, reason] = PURPOSES[purpose];
    needsAdmin = purpose === "admin";
    setText(byId("key-title"), title);
    setText(byId("key-reason"), reason);
    setText(problem, "");
    byId("key-forget").hidden = !storedKey.get();
    dialog.returnValue = "";
    dialog.showModal();
    await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
    const accepted = dialog.returnValue === "accepted";
    if (accepted && needsAdmin) onAdminKey();
    else if (accepted) location.reload();
    return accepted;
  };
}
