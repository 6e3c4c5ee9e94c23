// The list of live turns. It keeps the newest few, and stands still while someone reads it.

import { byId, setText, throttled } from "./dom.js";
import { count } from "./format.js";
import { turnCard } from "./turn.js";

// Guesses: as many cards as anyone scrolls through, and as often as the eye can follow.
const MAX_CARDS = 30;
const DRAW_EVERY_MS = 500;
// Also a guess: a pointer that moved over the list this recently is about to click.
const POINTER_REST_MS = 2000;

export function createFeed() {
  const [list, pauseButton, newButton] = ["feed", "feed-pause", "feed-new"].map(byId);
  let waiting = [];
  let unshown = 0;
  let paused = false;
  let pointedAt = -Infinity;
  let featuredId = null;
  const gaps = { missed: 0, outages: 0 };

  function isInUse() {
    const selection = getSelection();
    const scrolledIn = list.firstChild && list.getBoundingClientRect().top < 0;
    return (
      scrolledIn ||
      performance.now() - pointedAt < POINTER_REST_MS ||
      list.querySelector(":focus-visible") ||
      (!selection.isCollapsed && list.contains(selection.anchorNode))
    );
  }

  function prepend(cards) {
    list.prepend(...cards);
    while (list.children.length > MAX_CARDS) list.lastChild.remove();
    byId("feed-empty").hidden = list.children.length > 0;
  }

  function showWaiting() {
    prepend(waiting.reverse().map((turn) => turnCard(turn)));
    [waiting, unshown] = [[], 0];
    newButton.hidden = true;
  }

  const draw = throttled(() => {
    if (!waiting.length) return;
    if (!paused && !isInUse() && !list.querySelector("details[open]")) return showWaiting();
    setText(newButton, `Show ${count(unshown, "new turn")}`);
    newButton.hidden = false;
    draw(); // to notice when the reading ends
  }, DRAW_EVERY_MS);

  function catchUp() {
    for (const details of list.querySelectorAll("details[open]")) details.open = false;
    showWaiting();
    if (list.getBoundingClientRect().top < 0) byId("turns").scrollIntoView();
  }

  function showGaps() {
    const notes = [
      gaps.missed && `Missed ${count(gaps.missed, "turn")}: this page fell behind.`,
      gaps.outages && "Turns decided while disconnected are not shown.",
    ];
    setText(byId("feed-gaps"), notes.filter(Boolean).join(" "));
  }

  list.addEventListener("pointermove", () => (pointedAt = performance.now()));
  newButton.addEventListener("click", () => {
    catchUp();
    byId("turns-title").focus({ preventScroll: true });
  });
  pauseButton.addEventListener("click", () => {
    paused = !paused;
    setText(pauseButton, paused ? "Resume" : "Pause");
    if (!paused) catchUp();
  });

  return {
    add(turn) {
      if (turn.id === featuredId) return;
      if (waiting.push({ ...turn, seenAt: new Date() }) > MAX_CARDS) waiting.shift();
      unshown += 1;
      draw();
    },
    /** Puts a turn asked from this page on top, opened. Its event may come before or after this call. */
    feature(turn) {
      featuredId = turn.id;
      catchUp();
      [...list.children].find((card) => card.dataset.id === turn.id)?.remove();
      prepend([turnCard({ ...turn, seenAt: new Date() }, { open: true })]);
    },
    /** Makes a change higher up the page without moving a list that is in use. */
    keepingPlace(change) {
      const top = () => list.getBoundingClientRect().top;
      const before = isInUse() ? top() : null;
      change();
      if (before !== null && top() !== before) scrollBy(0, top() - before);
    },
    noteMissed(turns) {
      gaps.missed += turns;
      showGaps();
    },
    noteOutage() {
      gaps.outages += 1;
      showGaps();
    },
  };
}
