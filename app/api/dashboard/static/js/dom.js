// The one way elements are made. Strings become text nodes, so nothing a model writes can be markup.

export const byId = (id) => document.getElementById(id);

/** `kind` is a tag with classes, as in "p.quiet". Children that are null, false or "" are left out. */
export function el(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat().filter((child) => child || child === 0));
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

/** Unchanged text is left alone, which keeps a selection and stops a live region from repeating itself. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Keeps the choice, and leaves an open list alone, unless the names have changed. */
export function setOptions(select, names) {
  if (JSON.stringify([...select.options].map((option) => option.value)) === JSON.stringify(names)) return;
  const chosen = select.value;
  select.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
}

/** Runs `draw` soon after a call, and at most once in `everyMs` however many calls there are. */
export function throttled(draw, everyMs) {
  let due = false;
  let drawnAt = -Infinity;
  return () => {
    if (due) return;
    due = true;
    const run = () => {
      due = false;
      drawnAt = performance.now();
      draw();
    };
    setTimeout(run, Math.max(0, drawnAt + everyMs - performance.now()));
  };
}
