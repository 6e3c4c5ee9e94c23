// One shape for a turn, whether it comes from the board, the journal or the review queue. It is the `mesh`
// object plus `keyName`, `question`, `conversation`, `shipped` (a text) and `replies` (texts by voter's name).
// Each of the last four is left undefined where the text is not known.

// A guess: more messages than anyone reads on a page.
const MAX_MESSAGES = 200;

export const failed = (turn) => turn.status !== 200;

export const voters = (turn) => turn.workers.filter((worker) => worker.status === "answered");

/** These decisions ship a text that is no voter's own reply. */
export const rewritten = (turn) => ["synthesis", "weighted", "merged"].includes(turn.decision);

export function fromResult(result) {
  const shipped = result.output ? textOf(result.output) : undefined;
  const replies = new Map(Object.entries({ ...result.excerpts, ...result.long_replies }));
  if (result.winner && !rewritten(result)) replies.set(result.winner, shipped);
  const question = result.conversation?.findLast((message) => message.role === "user")?.content;
  return { ...result, keyName: result.key_name, question, shipped, replies };
}

export function fromJournal(row) {
  const written = row.workers.filter((worker) => worker.message);
  return {
    ...row,
    keyName: row.key,
    question: row.question ?? undefined,
    conversation: row.messages ? conversationOf(row.messages) : undefined,
    shipped: row.output ? textOf(row.output) : undefined,
    replies: written.length ? repliesOf(written) : undefined,
  };
}

export const fromReview = (paused) => ({ ...paused, replies: repliesOf(voters(paused)) });

/** Feedback comes from the journal. So does text, where it is kept there, since the board shortens it. */
export function merged(live, stored) {
  if (!live || !stored) return live ?? stored;
  const turn = { ...live, feedback: stored.feedback, text_kept: stored.text_kept };
  for (const part of ["question", "conversation", "shipped", "replies"])
    turn[part] = stored[part] ?? live[part];
  return turn;
}

const repliesOf = (workers) => new Map(workers.map((worker) => [worker.name, textOf(worker.message)]));

/** A reply in the form that the gateway gives its excerpts. */
const textOf = (message) => [contentOf(message), callsOf(message)].filter(Boolean).join("\n");

function contentOf({ content, refusal }) {
  if (!Array.isArray(content)) return content || refusal || "";
  return content.map((part) => part.text ?? `[${part.type}]`).join("\n");
}

const callsOf = (message) =>
  (message.tool_calls ?? []).map((call) => `${call.function.name}(${call.function.arguments})`).join("\n");

/** Chat messages in the form that the gateway gives a review's conversation. */
function conversationOf(messages) {
  const shown = messages.map((each) => ({ role: each.role, content: contentOf(each), calls: callsOf(each) }));
  const omitted = shown.length - MAX_MESSAGES;
  return omitted > 0 ? shown.toSpliced(2, omitted, { omitted }) : shown;
}
