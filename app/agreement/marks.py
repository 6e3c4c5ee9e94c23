"""Finds the answer that a reply itself points at: in tags, in a box, or after "the answer is"."""

from typing import NamedTuple

from app.agreement.patterns import pattern
from app.agreement.question import Question
from app.agreement.text import WINDOW, clean, sentences

_BOX = "\\boxed{"
_BRACE = pattern("[{}]")
_ANSWER_WORDS = (
    "answer",
    "correct option",
    "correct choice",
    "respuesta",
    "réponse",
    "antwort",
    "答案",
    "答え",
)
_LINK = pattern(
    r"(?: to (?:the|this|your) \w+| correct[ae]| finale?)?"
    r"(?: (?:is|(?:would|should|must|will) be|es|est|ist|lautet|è|é)\b:?|:|[是为は]|(?=\n))\s*"
)
# The closing lines of models tuned on grade-school sums.
_LAST_LINE = pattern(r"\n(?:####|A:) ?(-?\$?\d[^\n]{0,30})$")
# "If she is a child, the answer is 2" is not the reply's one answer.
_CONDITIONAL = pattern(r"(?i)\b(?:if|unless|otherwise|alternatively|might|some|many|assuming|once|twice)\b")
# Before a box, these make it only part of the answer.
_OPEN_ENDED = pattern(r"(?:[-<>≤≥]|\b(?:not|and|or|least|most|than|loses?|lost|[lg]eq?))[\s\\($\[]*$")
_MAX_MARKS = 8


class Mark(NamedTuple):
    text: str
    after: str  # what the reply goes on to say
    is_sole: bool  # no other mark or condition competes with it


def find_mark(question: Question, reply: str, text: str) -> Mark | None:
    """The last mark, as a model that corrects itself ends on what it means. `text` is the clean reply."""
    return _tagged(question, reply) or _boxed(text) or _last_line(text) or _announced(text)


def _tagged(question: Question, reply: str) -> Mark | None:
    if "</" not in reply:
        return None
    parts, end, is_sole = [], 0, True
    for tag in question.tags or ("answer",):
        pieces = reply.rsplit(f"</{tag}>", _MAX_MARKS)
        found = [piece.rpartition(f"<{tag}>")[2].strip() for piece in pieces[:-1] if f"<{tag}>" in piece]
        if found:
            parts.append(found[-1])
            end, is_sole = max(end, len(reply) - len(pieces[-1])), is_sole and len(set(found)) == 1
    return Mark("; ".join(parts), clean(reply[end:][:WINDOW]), is_sole) if any(parts) else None


def _boxed(text: str) -> Mark | None:
    boxes = [box for piece in text.rsplit(_BOX, _MAX_MARKS)[1:] if (box := _closed(piece))]
    if not boxes:
        return None
    (last, after), contents = boxes[-1], list(dict.fromkeys(content for content, _ in boxes))
    # A unit or a frequency may stand outside the box.
    line, _, after = after.partition("\n")
    tail, *rest = sentences(f"_{line}") or ["_"]
    start = text.rfind(_BOX)
    head = text[max(0, start - 20) : start]
    in_dollars = head.rstrip().endswith("$") and tail[1:].lstrip().startswith("$")
    tail = tail[1:].lstrip(" $") if in_dollars else tail[1:]
    is_sole = len(contents) == 1 and not _is_conditional(text, start) and not _OPEN_ENDED.search(head)
    return Mark(f"{last} {tail}".strip(" ."), "\n".join([*rest, after]), is_sole)


def _closed(piece: str) -> tuple[str, str] | None:
    """What stands before the brace that closes a box, and what after."""
    depth = 1
    for brace in _BRACE.finditer(piece, 0, WINDOW):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return piece[: brace.start()].strip(), piece[brace.end() :]
    return None


def _last_line(text: str) -> Mark | None:
    line = _LAST_LINE.match(text, max(0, text.rfind("\n")))
    return Mark(line[1], "", True) if line else None


def _announced(text: str) -> Mark | None:
    marks = [mark for start in _answer_words(text) if (mark := _after(text, *start))]
    if not marks:
        return None
    last = marks[-1]
    texts = [(f"{mark.text} ", f"{last.text} ") for mark in marks]
    return last._replace(is_sole=last.is_sole and all(a.startswith(b) or b.startswith(a) for a, b in texts))


def _answer_words(text: str) -> list[tuple[int, int]]:
    """Where each of the last few "the answer is" starts and ends. This is ten times as quick as a pattern."""
    lower, found = text.replace("İ", "I").lower(), []  # the one letter that grows in lower case
    for word in filter(lower.__contains__, _ANSWER_WORDS):
        start = len(lower)
        for _ in range(_MAX_MARKS):
            if (start := lower.rfind(word, 0, start)) < 0:
                break
            if link := _LINK.match(lower, start + len(word)):
                found.append((start, link.end()))
    return sorted(found)


def _after(text: str, start: int, end: int) -> Mark | None:
    first, *rest = sentences(text[end : end + WINDOW]) or [":"]
    if first.endswith(":") or _answer_words(first):  # a heading over the working
        return None
    after = "\n".join([*rest, text[end + WINDOW :]])
    return Mark(first.removesuffix("."), after, not _is_conditional(text, start))


def _is_conditional(text: str, start: int) -> bool:
    return bool(_CONDITIONAL.search(sentences(text[max(0, start - 200) : start] + "x")[-1]))
