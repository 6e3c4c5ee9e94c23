// Text from a model or a caller, character for character, with code in a fixed font and differences marked.

import { el } from "./dom.js";

// A fenced block, which a reply that was cut off leaves open; a tool call; or a word in backticks.
const CODE = /^ *```[^]*?(?:^ *```|$(?![^]))|^[\w.-]{1,64}\(\{[^]*|`[^`\n]{1,200}`/gm;
// Without a fence: JSON, or a line that opens a block and is followed by an indented one.
const ALL_CODE = /^\s*(?:\{\s*"|\[\s*[{["\d])|[{:(]\n(?: {2}|\t)[ \t]*[^\s*\d•-]/;

/** The nodes that show `text`. `marks` are `[start, end]` stretches, which may overlap. */
export function richText(text, marks = []) {
  const isAllCode = !text.includes("```") && ALL_CODE.test(text);
  const found = isAllCode ? [[0, text.length]] : Array.from(text.matchAll(CODE), stretchOf);
  const marked = new Uint8Array(text.length);
  for (const [start, end] of marks) marked.fill(1, start, end);

  const nodes = [];
  let at = 0;
  for (const [start, end] of found) {
    const kind = text.slice(start, end).includes("\n") ? "code.block" : "code";
    nodes.push(pieces(text, marked, at, start), el(kind, pieces(text, marked, start, end)));
    at = end;
  }
  return [...nodes, pieces(text, marked, at, text.length)].flat();
}

const stretchOf = (match) => [match.index, match.index + match[0].length];

function pieces(text, marked, from, to) {
  const nodes = [];
  for (let start = from, end = from; start < to; start = end) {
    while (end < to && marked[end] === marked[start]) end++;
    nodes.push(marked[start] ? el("mark", text.slice(start, end)) : text.slice(start, end));
  }
  return nodes;
}
