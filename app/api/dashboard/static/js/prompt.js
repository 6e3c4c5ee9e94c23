// The box that sends a prompt to a chosen mesh.

import { json } from "./api.js";
import { byId, setOptions, setText } from "./dom.js";

/** `show(turn)` gets each finished turn. Returns the function that updates the meshes on offer. */
export function createPrompt(show) {
  const [form, prompt, mesh, send, cancel] = ["try", "prompt", "try-mesh", "send", "cancel"].map(byId);
  let asking = null;

  function say(words, { bad = false } = {}) {
    setText(byId("try-note"), words);
    byId("try-note").classList.toggle("bad", bad);
  }

  function setAsking(controller) {
    asking = controller;
    const hadFocus = [send, cancel].includes(document.activeElement);
    [send.hidden, cancel.hidden] = [Boolean(asking), !asking];
    // Not the button that takes this one's place, or a second press of Enter would undo the first.
    if (hadFocus && matchMedia("(hover: hover)").matches) prompt.focus({ preventScroll: true });
  }

  async function ask(model, question) {
    const { signal } = asking;
    const body = { model, messages: [{ role: "user", content: question }] };
    say(`Asking ${model}…`);
    let reply;
    let status = 200;
    try {
      reply = await json("chat/completions", { body, signal });
      say("");
    } catch (error) {
      say(signal.aborted ? "Cancelled." : error.message, { bad: !signal.aborted });
      [reply, status] = [error.body, error.status];
    }
    if (!reply?.mesh) return;
    // Only the board has the other workers' texts, and with a short `result_ttl` it may have dropped them.
    const posted = await json(`mesh/results/${reply.mesh.id}`, { signal }).catch(() => ({ excerpts: {} }));
    show({ ...reply.mesh, model, status, output: reply.choices?.[0].message, ...posted, question });
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (asking) return;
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

  return (meshes) => setOptions(mesh, meshes.map(({ name }) => name));
}
