// Where turns come from: those that this page has seen live, and the journal if the gateway has one.

import { json } from "./api.js";
import { matches, queryOf } from "./filters.js";
import { fromJournal, fromResult, merged } from "./record.js";

// Guesses: a few screens; and what a tab can hold for days without being felt.
const PAGE_TURNS = 30;
const MAX_SEEN = 1000;
const MAX_SEEN_CHARS = 20_000_000;

/** The live turns by id, oldest first. They have their text even where the journal keeps none. */
const seen = new Map();
let seenChars = 0;

/** What the gateway's status says of its memory. `keepText` is null when it has no journal. */
export const storage = { keepText: null, resultTtlS: 0 };

/** Takes in a result. Returns its turn, or null if it brings nothing new. */
export function remember(result) {
  const known = seen.get(result.id);
  // Only the replica that ran a turn has its conversation, so a later copy may add that.
  if (known && (known.conversation || !result.conversation)) return null;
  const turn = { ...fromResult(result), chars: JSON.stringify(result).length };
  seen.set(turn.id, turn);
  seenChars += turn.chars - (known?.chars ?? 0);
  for (const [id, oldest] of seen) {
    if (seen.size <= MAX_SEEN && seenChars <= MAX_SEEN_CHARS) break;
    seen.delete(id);
    seenChars -= oldest.chars;
  }
  return turn;
}

/** The newest turns that match, or those that follow the id `after`. Resolves to `{ turns, hasMore }`. */
export async function page(filters, after) {
  if (!storage.keepText) return livePage(filters, after);
  const query = new URLSearchParams({ ...queryOf(filters), limit: PAGE_TURNS, ...(after && { after }) });
  const { data, has_more: hasMore } = await json(`mesh/turns?${query}`);
  const stored = data.map((row) => merged(seen.get(row.id), fromJournal(row)));
  if (after) return { turns: stored, hasMore };
  // The journal writes in batches, so the very newest turns may not be in it yet.
  const newestStored = stored[0]?.created ?? 0;
  const isUnwritten = (turn) => turn.created >= newestStored && !stored.some(({ id }) => id === turn.id);
  return { turns: [...livePage(filters).turns.filter(isUnwritten), ...stored], hasMore };
}

export function livePage(filters, after) {
  const matching = [...seen.values()].filter((turn) => matches(filters, turn)).reverse();
  const rest = matching.slice(matching.findIndex((turn) => turn.id === after) + 1);
  return { turns: rest.slice(0, PAGE_TURNS), hasMore: rest.length > PAGE_TURNS };
}

/** All that is known of one turn. Throws `ApiError` if nothing is. */
export async function wholeTurn(id) {
  const path = encodeURIComponent(id);
  let problem = null;
  const read = (route, convert) =>
    json(`mesh/${route}/${path}`).then(convert, (error) => void (problem ??= error));
  const stored = storage.keepText ? await read("turns", fromJournal) : undefined;
  const mayBeOnBoard = () =>
    Date.now() / 1000 < stored.created + stored.latency_ms / 1000 + storage.resultTtlS;
  const asksBoard = !seen.has(id) && (!stored || (!stored.text_kept && mayBeOnBoard()));
  const turn = merged(asksBoard ? await read("results", fromResult) : seen.get(id), stored);
  if (!turn) throw problem;
  return turn;
}
