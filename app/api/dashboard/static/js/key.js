// The dialog that asks for a key, and keeps one only after the gateway has accepted it.

import { json, storedKey } from "./api.js";
import { byId, setText } from "./dom.js";

const PURPOSES = {
  access: ["API key", "A key from api_keys shows its own turns. One from admin_keys shows everyone's."],
  admin: ["Admin key", "Only a key from the gateway's admin_keys can give a verdict."],
};

/** Returns `ask(purpose)`, which resolves to whether a key was given, once `onKey()` has put it to use. */
export function createKeyDialog(onKey) {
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
  byId("key-forget").addEventListener("click", () => {
    storedKey.forget();
    location.reload(); // so that what the key showed goes with it
  });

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
    if (accepted) await onKey();
    return accepted;
  };
}
