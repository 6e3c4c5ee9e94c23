// The list of turns: new ones arrive on top, and older ones are paged in below. It stands still while read.

import { byId, say, setText } from "./dom.js";
import { createFilters, matches } from "./filters.js";
import { count } from "./format.js";
import { livePage, page, storage, wholeTurn } from "./history.js";
import { turnCard } from "./turn.js";

// Guesses: as many cards as anyone scrolls through, and long enough to read a notice.
const MAX_CARDS = 100;
const NOTICE_MS = 10_000;
// Also a guess: a pointer or finger that was on the list this recently is about to click.
const POINTER_REST_MS = 2000;

/** `onUnfiltered(turns)` gets each page that no filter has narrowed. */
export function createFeed(onUnfiltered) {
  const [list, pauseButton, newButton] = ["feed", "feed-pause", "feed-new"].map(byId);
  const [olderButton, notice] = ["feed-older", "feed-notice"].map(byId);
  const filters = createFilters(reload);
  /** The id of a turn that is on top because it was linked to or asked here, and not for its age. */
  let featuredId = null;
  let waiting = [];
  let unshown = 0;
  let paused = false;
  let pointedAt = -Infinity;
  let latestLoad = 0;
  let noticeTimer;
  /** Some turns were not seen live, so the list has a gap that the journal may fill. */
  let hasGap = false;

  const cardOf = (id) => [...list.children].find((card) => card.dataset.id === id);

  function isInUse() {
    const selection = getSelection();
    return (
      (list.firstChild && list.getBoundingClientRect().top < 0) ||
      performance.now() - pointedAt < POINTER_REST_MS ||
      list.querySelector(":focus-visible, .turn[open]") ||
      (!selection.isCollapsed && list.contains(selection.anchorNode))
    );
  }

  function tell(words) {
    say(notice, words);
    clearTimeout(noticeTimer);
    noticeTimer = setTimeout(() => say(notice, ""), NOTICE_MS);
  }

  function showWhetherEmpty() {
    byId("feed-empty").hidden = list.children.length > 0 || filters.areSet();
    byId("feed-no-match").hidden = list.children.length > 0 || !filters.areSet();
  }

  async function load(after) {
    const thisLoad = ++latestLoad;
    const { turns, hasMore } = await page(filters.current(), after).catch((error) => {
      tell(`History cannot be read. ${error.message}`);
      hasGap = !after;
      return after ? { turns: [], hasMore: true } : livePage(filters.current());
    });
    if (thisLoad !== latestLoad) return;
    if (!after) {
      list.replaceChildren();
      waiting = waiting.filter((turn) => !turns.some(({ id }) => id === turn.id));
      [unshown, featuredId, newButton.hidden] = [waiting.length, null, true];
    }
    list.append(...turns.filter((turn) => !cardOf(turn.id)).map((turn) => turnCard(turn)));
    olderButton.hidden = !hasMore;
    showWhetherEmpty();
    if (!filters.areSet()) onUnfiltered(turns);
  }

  function reload() {
    [waiting, hasGap] = [[], false];
    return load();
  }

  function prepend(cards) {
    const room = Math.max(MAX_CARDS, list.children.length);
    list.prepend(...cards);
    if (list.children.length > room) olderButton.hidden = false;
    while (list.children.length > room) list.lastChild.remove();
    showWhetherEmpty();
  }

  function showWaiting() {
    if (hasGap) return reload();
    prepend(waiting.reverse().map((turn) => turnCard(turn)));
    [waiting, unshown, newButton.hidden] = [[], 0, true];
  }

  function catchUp() {
    for (const card of list.querySelectorAll(".turn[open]")) card.open = false;
    if (list.getBoundingClientRect().top < 0) byId("turns").scrollIntoView();
    return showWaiting();
  }

  /** Puts a turn on top, opened, whatever the filters say. */
  async function feature(turn) {
    await catchUp();
    featuredId = turn.id;
    waiting = waiting.filter(({ id }) => id !== turn.id);
    cardOf(turn.id)?.remove();
    prepend([turnCard(turn, { open: true })]);
  }

  async function followLink() {
    const id = new URLSearchParams(location.hash.slice(1)).get("turn");
    if (!id) return;
    try {
      await feature(await wholeTurn(id));
      list.firstChild.scrollIntoView({ block: "nearest" });
    } catch (error) {
      const unknown = "The linked turn is not known: it is no longer kept, or is another key's.";
      tell(error.status === 404 ? unknown : error.message);
    }
  }

  for (const use of ["pointermove", "pointerdown"])
    list.addEventListener(use, () => (pointedAt = performance.now()));
  addEventListener("hashchange", followLink);
  olderButton.addEventListener("click", () => {
    load([...list.children].findLast((card) => card.dataset.id !== featuredId)?.dataset.id);
  });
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
    feature,
    offerFilters: filters.offer,
    reload,
    followLink,
    /** Takes the new turns of one poll, oldest first. Even with none, it shows those that waited. */
    add(turns) {
      for (const turn of turns.filter((each) => matches(filters.current(), each))) {
        const shown = cardOf(turn.id);
        if (shown && !shown.open) shown.replaceWith(turnCard(turn));
        if (shown || waiting.some(({ id }) => id === turn.id)) continue;
        unshown += 1;
        if (waiting.push(turn) > MAX_CARDS) hasGap = Boolean(waiting.shift());
      }
      if (!unshown && !hasGap) return;
      if (!paused && !isInUse()) return showWaiting();
      setText(newButton, unshown ? `Show ${count(unshown, "new turn")}` : "Refresh");
      newButton.hidden = false;
    },
    /** `words` say why some turns may not have been seen live. */
    noteGap(words) {
      if (storage.keepText) hasGap = true;
      else tell(words);
    },
    /** Makes a change higher up the page without moving a list that is in use. */
    keepingPlace(change) {
      const top = () => list.getBoundingClientRect().top;
      const before = isInUse() ? top() : null;
      change();
      if (before !== null && top() !== before) scrollBy(0, top() - before);
    },
  };
}
