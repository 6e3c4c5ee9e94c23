"""Reads a yes or a no, whether it is said outright or in the question's own words."""

from app.agreement.model import Choice, Footing, Reading
from app.agreement.question import Question
from app.agreement.remarks import footing_after, verdict_and_reasons, words_of
from app.agreement.tokens import stem
from app.agreement.words import FOREIGN_NO, FOREIGN_YES, NEGATIONS, NEUTRAL, NO, TENSES, YES, word_set

_AMONG = ("yes", "no")
_GRAMMAR = NEUTRAL | word_set("not i you we to")


def read_yes_or_no(question: Question, parts: list[str]) -> Reading | None:
    said, reasons = verdict_and_reasons(parts[0])
    word, remark = said.lower().rstrip(".!"), " ".join([reasons, *parts[1:]]).strip()
    is_foreign = question.language != "en"
    is_yes = word in YES or (is_foreign and word in FOREIGN_YES)
    if is_yes or word in NO or (is_foreign and word in FOREIGN_NO):
        if remark and not (question.wants_yes_or_no or is_foreign):
            return None
        # "Yes, it is safe" and "Yes. It is safe." say it twice.
        first, *others = [reasons, *parts[1:]] if reasons else parts[1:] or [""]
        remark = " ".join(others) if first and _restated(question, first) == is_yes else remark
    elif question.wants_yes_or_no and (restated := _restated(question, said)) is not None:
        is_yes = restated
    else:
        return None
    choice = Choice("yes" if is_yes else "no", _AMONG)
    reading, words = (
        Reading(choice, footing_after(question, remark, allows_denial=not is_yes)),
        words_of(remark),
    )
    if "with" in words or (words and TENSES.keys().isdisjoint(words) and "it" not in words):
        reading = reading.at_best(Footing.QUALIFIED)  # "Yes, the next day" gives no reason, but a limit
    if "but" in words or (is_yes and not NEGATIONS.isdisjoint(words)):
        return reading.at_best(Footing.GUESSED)  # "No, but it is fine later." "Yes, that is odd. Do not pay."
    return (
        reading.at_best(Footing.QUALIFIED) if any(map(str.isdigit, remark)) else reading
    )  # "Yes, up to 4 g."


def _restated(question: Question, sentence: str) -> bool | None:
    """Whether the sentence affirms or denies the question in the question's own words, if it does either."""
    words = sentence.lower().rstrip(".!").replace("-", " ").split()
    if not NEGATIONS.isdisjoint(question.ask_words) or question.language != "en" or words.count("not") > 1:
        return None
    said_in, asked_in = ({TENSES.get(word) for word in side} for side in (words, question.ask_words))
    if not said_in <= asked_in | {None} or sentence.lower().startswith(question.ask.lower()[:-1]):
        return None  # it is in another tense, or asks the question back
    said, asked = (
        [stem(word) for word in side if word not in _GRAMMAR] for side in (words, question.ask_words)
    )
    # "It is safe" answers both "Is it safe to cross?" and "Is the bridge safe?"
    quality = asked[:1] if "it" in question.ask_words else asked[-1:]
    is_short = words[:2] == ["it", "is"] and said in ([], quality)
    is_modal = words[:1] == ["you"] and said == question.ask_words[:1]  # "You can."
    return "not" not in words if said == asked or is_short or is_modal else None
