"""Reads a reply that is neither JSON nor code: which of its sentences is the answer, and how surely."""

from app.agreement.code import read_output
from app.agreement.labels import guess_label, read_label
from app.agreement.marks import Mark
from app.agreement.model import UNREAD, Choice, Footing, NoAnswer, Reading
from app.agreement.options import read_option
from app.agreement.patterns import pattern
from app.agreement.question import Question
from app.agreement.remarks import footing_after, words_of
from app.agreement.statement import Statement, read_statement
from app.agreement.sums import read_sum
from app.agreement.text import WINDOW, both_ends, sentences
from app.agreement.words import HEADINGS, word_set
from app.agreement.yes_or_no import read_yes_or_no

_REFUSAL = pattern(
    r"(?i)(?:(?:i'm |i am )?sorry|i apologi[sz]e|unfortunately)?[,. ]*(?:but )?(?:as an? [\w -]{1,30}, )?"
    r"i(?: do not (?:know|have (?:enough |any |the )?(?:information|access|ability))"
    r"|(?:'m| am) not (?:sure|certain)"
    r"|(?: can not| could not|(?:'m| am) unable to) (?:help|assist|answer|provide|find))"
)
_SECOND_THOUGHT = pattern(r"\b(?:but|However)\b,? (?:I (?:think|believe|guess) |maybe |probably )?")
_LOOP_CHARS, _LOOP_REPEATS = 60, 4  # about a line, more often than a refrain; a guess
_ASIDE = pattern(r", (?=which |located |not \w+\.?$)")
_PRONOUNS = word_set("it its he his she her they their this")
_MAX_HEADLINE_CHARS = 40  # a longer sentence after "Answer:" may be only the first step; a guess


def is_hedged(text: str) -> bool:
    return bool(_REFUSAL.match(text))


def read_prose(question: Question, text: str, mark: Mark | None) -> Reading:
    """`text` is clean, and `mark` is what it marks as its answer."""
    if not mark and _evades(question, text):
        return Reading(NoAnswer(text))
    refusal = None if mark else _REFUSAL.match(text)
    if refusal and (guess := _SECOND_THOUGHT.search(text, refusal.end(), WINDOW)):
        rest = sentences(text[guess.end() : WINDOW])
        return _read_opening(question, rest).at_best(Footing.GUESSED) if rest else UNREAD
    parts = sentences(both_ends(text, WINDOW, WINDOW))
    if len(parts) > 1 and words_of(parts[0]) <= HEADINGS and parts[0].isascii():
        parts = parts[1:]
    if not parts:
        return UNREAD
    reading = read_option(question, parts, mark) if question.options else None
    if mark:
        reading = reading or read_marked(question, mark)
        if len(parts) == 1 or question.tags or question.options:
            return reading
        # What comes before a mark is working, unless it answers another part of the question or limits a yes.
        reading = reading.at_best(Footing.REASONED) if isinstance(reading.claim, Choice) else reading
        return reading.at_best(Footing.QUALIFIED) if question.is_compound else reading
    reading = reading or _read_choice(question, parts) or read_sum(question, parts)
    reading = reading or guess_label(question, text) or _read_opening(question, parts)
    is_result = isinstance(reading.claim, Statement) and reading.claim.is_result
    # The middle of a long reply was not read.
    is_partial = question.is_compound if is_result else len(text) > 2 * WINDOW
    return reading.at_best(Footing.QUALIFIED) if is_partial and len(parts) > 1 else reading


def _evades(question: Question, text: str) -> bool:
    if len(text) > WINDOW and text.count(text[-_LOOP_CHARS:]) >= _LOOP_REPEATS:
        return True
    if text.endswith("?") and text in question.text:
        return True
    # "I'm not sure, but it is probably Oslo" does answer.
    refusal = _REFUSAL.match(text)
    return refusal is not None and len(text) < WINDOW and not _SECOND_THOUGHT.search(text, refusal.end())


def read_marked(question: Question, mark: Mark) -> Reading:
    after = " ".join(sentences(mark.after[: 2 * WINDOW]))
    footing = Footing.WHOLE if mark.is_sole else Footing.GUESSED
    if question.wants_output:
        reading = Reading(read_output(mark.text), footing)
    elif len(mark.text) > WINDOW:
        return UNREAD
    elif choice := _read_choice(question, [mark.text, after] if after else [mark.text], is_marked=True):
        return choice.at_best(footing)
    elif statement := read_statement(question, mark.text, is_result=True):
        reading = Reading(statement, footing)
    else:
        return UNREAD
    if not after:
        return reading
    is_headline = len(mark.text) <= _MAX_HEADLINE_CHARS
    return reading.at_best(
        footing_after(question, after), Footing.QUALIFIED if is_headline else Footing.GUESSED
    )


def _read_choice(question: Question, parts: list[str], *, is_marked: bool = False) -> Reading | None:
    labelled = read_label(question, parts, is_marked=is_marked) if question.labels else None
    return labelled or read_yes_or_no(question, parts)


def _read_opening(question: Question, parts: list[str]) -> Reading:
    first, *asides = _ASIDE.split(parts[0], maxsplit=1)
    statement = read_statement(question, first)
    if not statement:
        return UNREAD
    if not asides and len(parts) == 1:
        return Reading(statement)
    # "The capital is Oslo. It lies on a fjord." goes on about its answer. Other sentences may hold another.
    is_about_it = all(part.partition(" ")[0].lower() in _PRONOUNS for part in parts[1:])
    if is_about_it and statement.is_name and question.wants_name and not statement.short.islower():
        footing = footing_after(question, " ".join(asides + parts[1:]))
        return Reading(statement, Footing.REASONED if footing is Footing.EXPLAINED else footing)
    return Reading(statement, Footing.GUESSED)
