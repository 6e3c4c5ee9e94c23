"""Reads the label that a reply picks from those on offer, such as APPROVE or REJECT."""

from app.agreement.model import Choice, Footing, Reading
from app.agreement.patterns import pattern
from app.agreement.question import Question
from app.agreement.remarks import footing_after, footing_of_decision, verdict_and_reasons, words_of
from app.agreement.text import WINDOW
from app.agreement.words import COPULAS, FRAMING, HEADINGS, NEGATIONS, NEUTRAL, POLES, word_set

_LABEL_WORD = pattern(r"\w+(?:-\w+)*[+#-]*|\?")
_LEADS = COPULAS | word_set("i we would do should as")
_OBJECTS = word_set("it this the")


def read_label(question: Question, parts: list[str], *, is_marked: bool) -> Reading | None:
    """A label that stands alone at the start or the end of a reply, or under a heading such as "Verdict"."""
    ends = (0, len(parts) - 1)
    for at in dict.fromkeys((*ends, *range(min(len(parts), 3)))):
        sentence = _without_heading(question, parts[at])
        said, reasons = verdict_and_reasons(sentence)
        is_placed = at in ends or sentence != parts[at] or words_of(parts[at - 1]) <= HEADINGS
        if is_placed and (picked := _label_in(question, said)):
            choice, decides = picked
            rest = " ".join(part for part in parts[:at] + parts[at + 1 :] if not words_of(part) <= HEADINGS)
            footing = footing_after(question, reasons, allows_denial=True)
            if decides or is_marked:
                footing = Footing.REASONED if footing is Footing.EXPLAINED else footing
                reading = Reading(choice, footing).at_best(footing_of_decision(question, rest))
            else:
                reading = Reading(choice, footing).at_best(footing_after(question, rest))
            return reading.at_best(_footing_beside_others(question, choice, f"{reasons} {rest}"))
    return None


def guess_label(question: Question, text: str) -> Reading | None:
    """The one label of a deciding set that the reply names at all, as in "We should go with SHIP"."""
    for labels in (labels for labels, decides in question.labels if decides):
        words = _spaced(text[:WINDOW])
        named = [label for label in labels if any(form in words for form in _forms(label))]
        if len(named) == 1 and NEGATIONS.isdisjoint(words.split()):
            return Reading(Choice(named[0], labels), Footing.GUESSED)
    return None


def _footing_beside_others(question: Question, choice: Choice, remark: str) -> Footing:
    """A reply that goes on to name another label, or the opposite of its own, may mean that one."""
    words = _spaced(remark)
    offered = {label for labels, _ in question.labels for label in labels} - {choice.short}
    named = {label for label in offered if any(form in words for form in _forms(label))}
    if not named.isdisjoint(choice.among) or f" not {choice.short} " in words:
        return Footing.GUESSED
    scale, side = POLES.get(choice.short, ("", 0))
    names_opposite = (scale, 1 - side) in map(POLES.get, words.split())
    return Footing.QUALIFIED if named or names_opposite else Footing.WHOLE


def _without_heading(question: Question, sentence: str) -> str:
    heading, colon, rest = sentence.partition(": ")
    is_heading = colon and _is_known(question, words_of(heading)) and not _label_in(question, heading)
    return rest if is_heading else sentence


def _is_known(question: Question, words: set[str]) -> bool:
    """Whether the words are only grammar, or the caller's own."""
    rest = words - NEUTRAL - FRAMING - HEADINGS - _LEADS
    return NEGATIONS.isdisjoint(words) and (not rest or rest <= words_of(question.instructions) - {"if"})


def _label_in(question: Question, said: str) -> tuple[Choice, bool] | None:
    """The label that is all that `said` says, as in "Rejected" or "I would not approve it".

    With it comes whether it decides the matter by itself, whatever reasons are given.
    """
    words = _spaced(said)
    for labels, decides in question.labels:
        forms = ((label, form) for label in sorted(labels, key=len, reverse=True) for form in _forms(label))
        for label, form in forms:
            before, found, after = words.partition(form)
            lead, tail = before.split(), after.split()
            is_denied = lead[-1:] == ["not"] and len(labels) == 2
            lead = lead[:-1] if is_denied else lead
            # In "dark red" and "red wine", the label is only part of a name.
            stands_alone = (not lead or lead[-1] in _LEADS) and (not tail or tail[0] in _OBJECTS)
            if found and stands_alone and _is_known(question, {*lead, *tail}):
                meant = labels[1 - labels.index(label)] if is_denied else label
                return Choice(meant, labels), decides and not (lead or tail)
    return None


def _spaced(text: str) -> str:
    return f" {' '.join(_LABEL_WORD.findall(text.lower()))} "


def _forms(label: str) -> list[str]:
    spaced = _spaced(label).rstrip()
    return [f"{spaced}{ending} " for ending in ("", "d", "ed")] if spaced else []
