// The conversation that led to a turn, with its tool calls and their results.

import { el, scrollBox } from "./dom.js";
import { count } from "./format.js";
import { richText } from "./text.js";

const SPEAKERS = { system: "System", user: "User", assistant: "Assistant", tool: "Tool result" };

/** A long one opens at its end, where the latest message is. */
export function conversation(messages) {
  const box = scrollBox("div.conversation", el("ol", messages.map(entry)));
  return Object.assign(box, { role: "group", ariaLabel: "Conversation", dir: "ltr" });
}

function entry({ omitted, role, content, calls }) {
  if (omitted) return el("li.omitted", `${count(omitted, "message")} left out`);
  const line = (speaker, body) =>
    el(
      role === "user" ? "li.asked" : "li",
      el("span.speaker", speaker),
      Object.assign(body, { dir: "auto" }),
    );
  const words = role === "tool" ? el("code", content) : richText(content);
  return [
    (content || !calls) && line(SPEAKERS[role] ?? role, el("div.text", words)),
    calls && line("Tool call", el("div.text", el("code", calls))),
  ];
}
