"""Finds the answer that a reply itself points at: in a box, a tag or after "the answer is"."""

import re

from app.agreement.patterns import pattern
from app.agreement.text import WINDOW, sentences

_ANSWER_WORDS = (
    "answer",
    "verdict",
    "respuesta",
    "réponse",
    "antwort",
    "risposta",
    "resposta",
    "ответ",
    "答案",
    "答え",
    "정답",
)
_LINK = pattern(
    r"s?(?: to (?:the|this|your) \w+)?(?: correct[ae]| finale?)?[\s*\"]{0,4}"
    r"(?:(?:is|are|would be|should be|must be|will be|es|est|ist|lautet|è|é)\b|[:=>—是为為は은])[\s:]{0,9}"
)
# The closing lines of models tuned on grade-school sums.
_LAST_LINE = pattern(r"^(?:####|A:|;) ?([-$]?\d.{0,30}?|\S{1,30})\s*$", re.MULTILINE)
_BRACE = pattern("[{}]")
# Past this, "Answer:" is a heading over the working, unless what follows it is short. Both are guesses.
_MAX_TRAILING_CHARS, _MAX_HEADLINE_CHARS = 300, 60
_MAX_TRIES = 4


def stated_answer(text: str) -> str | None:
    """The last such statement, since a model that corrects itself ends on what it means."""
    return _boxed(text) or _last_line(text) or _announced(text)


def _boxed(text: str) -> str | None:
    start = text.rfind("\\boxed{")
    if start < 0:
        return None
    start += len("\\boxed{")
    depth = 1
    for brace in _BRACE.finditer(text, start, start + WINDOW):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return text[start : brace.start()].strip()
    return None


def _last_line(text: str) -> str | None:
    line = _LAST_LINE.match(text, text.rfind("\n") + 1)
    return line[1] if line and "\n" in text else None


def _announced(text: str) -> str | None:
    lower = text.lower()
    for word in _ANSWER_WORDS:
        end = len(lower)
        for _ in range(_MAX_TRIES):
            end = lower.rfind(word, 0, end)
            if end < 0:
                break
            if (link := _LINK.match(lower, end + len(word))) and (statement := _statement(text, link.end())):
                return statement
    return None


def _statement(text: str, start: int) -> str | None:
    rest = text[start : start + _MAX_TRAILING_CHARS].partition("</")[0]
    statement = next((sentence for sentence in sentences(rest) if sentence.strip("*\\[]$:")), "")
    is_no_answer = (
        statement.endswith(":")
        or statement.startswith("not ")
        or (len(text) - start > _MAX_TRAILING_CHARS and len(statement) > _MAX_HEADLINE_CHARS)
    )
    return None if is_no_answer else statement
