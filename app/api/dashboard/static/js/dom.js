// The one way elements are made. Strings become text nodes, so nothing a model writes can be markup.

export const byId = (id) => document.getElementById(id);

/** `kind` is a tag with classes, as in "p.quiet". Children that are null, false or "" are left out. */
export function el(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of children.flat(2)) if (child || child === 0) node.append(child);
  return node;
}

export const titled = (node, title) => Object.assign(node, { title });

/** A sign that repeats the words beside it, so screen readers skip it. */
export const sign = (glyph) => Object.assign(el("span.sign", glyph), { ariaHidden: "true" });

/** Hands a stretch of 0..1 to the stylesheet. The content security policy allows this, unlike `style=`. */
export function spanning(node, from, to) {
  node.style.setProperty("--from", from);
  node.style.setProperty("--to", to);
  return node;
}

/** A bar that is filled to `share`, with `words` beside it. */
export const meter = (share, words) =>
  el("div.record", el("div.meter", spanning(el("span"), 0, share)), words);

/** Unchanged text is left alone, which keeps a selection and stops a live region from repeating itself. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Keeps the choice, and leaves an open list alone, unless the names have changed.
 * With `allLabel`, the first option has that label and an empty value.
 */
export function setOptions(select, names, allLabel) {
  const values = allLabel ? ["", ...names] : names;
  if (JSON.stringify([...select.options].map((option) => option.value)) === JSON.stringify(values)) return;
  const chosen = select.value;
  select.replaceChildren(
    ...values.map((value) => new Option(value || allLabel, value, false, value === chosen)),
  );
}

export function button(kind, words, onClick) {
  const made = Object.assign(el(kind, words), { type: "button" });
  made.addEventListener("click", onClick);
  return made;
}

/** A box of text from outside. It takes focus, so that a long one can be scrolled from the keyboard. */
export const scrollBox = (kind, ...children) =>
  Object.assign(el(kind, ...children), { tabIndex: 0, dir: "auto" });

/** A paragraph whose changes a screen reader announces. */
export const liveNote = () => Object.assign(el("p.note"), { role: "status" });

export function say(note, words, { bad = false } = {}) {
  setText(note, words);
  note.classList.toggle("bad", bad);
}
