"""Replies that give no answer: refusals, loops and echoes of the question."""

from app.agreement.model import Question
from app.agreement.patterns import pattern
from app.agreement.text import WINDOW

_REFUSAL = pattern(
    r"(?:(?:i'm |i am )?(?:sorry|afraid)[^,.]{0,30}|i apologi[sz]e[^,.]{0,30}|unfortunately)?[,. ]*(?:but )?"
    r"(?:as an? [^,]{0,40}, )?"
    r"(?:i (?:do not (?:know|have)|can ?not (?!wait|see)|could not find |will not |have no )"
    r"|i(?:'m| am) (?:unable|not (?:able|sure|certain))|(?:there is )?not enough information"
    r"|no (?:lo )?sé|lo siento|je ne (?:sais|peux) pas|ich weiß (?:es )?nicht|я не (?:знаю|могу)"
    r"|我不知道|抱歉|[わ分]かりません)"
)
_SECOND_THOUGHT = pattern(
    r"\b(?:but|However),? (?!(?:I|you) (?:can|could|would|recommend|suggest)\b(?! tell)|please|if )"
)
_AS_OF = pattern(r"^as of [^,]{0,60}, ")
_OPENING_CHARS = 140
_LOOP_CHARS, _LOOP_REPEATS = 60, 4  # about a line, more often than a refrain; a guess


def is_hedged(text: str) -> bool:
    """Whether the text opens by saying that it does not know."""
    return bool(_REFUSAL.match(text[:_OPENING_CHARS].lower()))


def without_evasion(question: Question, text: str) -> str:
    """The part of `text` that may hold an answer, which is nothing if it only refuses, loops or echoes."""
    if len(text) > WINDOW and text.count(text[-_LOOP_CHARS:]) >= _LOOP_REPEATS:
        return ""
    if text.endswith("?") and text in question.text:
        return ""
    refusal = _REFUSAL.match(text[:_OPENING_CHARS].lower())
    if not refusal:
        return text
    # "I'm not sure, but it is probably Oslo" does answer.
    second_thought = _SECOND_THOUGHT.search(text, refusal.end(), WINDOW)
    rest = text[second_thought.end() :] if second_thought else ""
    return "" if is_hedged(_AS_OF.sub("", rest, count=1)) else rest
