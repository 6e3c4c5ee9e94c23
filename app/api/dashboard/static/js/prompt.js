// The box that sends a prompt to a chosen mesh.

import { json } from "./api.js";
import { byId, say, setOptions } from "./dom.js";
import { duration } from "./format.js";
import { remember, wholeTurn } from "./history.js";

/** `show(turn)` gets each finished turn. Returns the function that updates the meshes on offer. */
export function createPrompt(show) {
  const [form, prompt, mesh, send, cancel, note] = [
    "try",
    "prompt",
    "try-mesh",
    "send",
    "cancel",
    "try-note",
  ].map(byId);
  let asking = null;
  let wasUnreachable = false;

  function setAsking(controller) {
    asking = controller;
    const hadFocus = [send, cancel].includes(document.activeElement);
    [send.hidden, cancel.hidden] = [Boolean(asking), !asking];
    // Not the button that takes this one's place, or a second press of Enter would undo the first.
    if (hadFocus && matchMedia("(hover: hover)").matches) prompt.focus({ preventScroll: true });
  }

  async function ask(model, question) {
    const { signal } = asking;
    const messages = [{ role: "user", content: question }];
    say(note, `Asking ${model}…`);
    let reply;
    try {
      reply = await json("chat/completions", { body: { model, messages }, signal });
      // An emptied note would move the reviews below it, perhaps just as one is tapped.
      say(note, `Answered in ${duration(reply.mesh.latency_ms)}.`);
    } catch (error) {
      say(note, signal.aborted ? "Cancelled." : error.message, { bad: !signal.aborted });
      [reply, wasUnreachable] = [error.body, error.status === 0 && !signal.aborted];
    }
    if (!reply?.mesh) return;
    // With a very short `result_ttl` the board may have dropped the turn already.
    const result = await json(`mesh/results/${reply.mesh.id}`).catch(() => null);
    if (result) remember({ ...result, conversation: messages });
    await wholeTurn(reply.mesh.id).then(show, () => {});
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (asking) return;
    wasUnreachable = false;
    setAsking(new AbortController());
    ask(mesh.value, prompt.value).finally(() => setAsking(null));
  });
  prompt.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
  // The second click of a double click on Send lands here.
  cancel.addEventListener("click", (event) => event.detail < 2 && asking.abort());

  return (names) => {
    setOptions(mesh, names);
    if (wasUnreachable) say(note, "The gateway is back. Send the prompt again.");
    wasUnreachable = false;
  };
}
