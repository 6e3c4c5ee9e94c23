"""Numeric answers: which of the numbers in a reply is its result."""

import re

from app.core.agreement.formula import is_notation, plain_math, read_formula
from app.core.agreement.model import Claim, Exact, Question
from app.core.agreement.number_words import with_digits
from app.core.agreement.quantities import Mention, mentions
from app.core.agreement.text import closing, opening, terms

_DIGIT = re.compile(r"\d")
_NOTE = re.compile(r"<<[^<>]*>>|\[\^?\d\^?\](?=[.,]|$)(?<=\w...)|^\d{1,2}[.)] (?=\D)|^(?i:\W*step \d+)")
_ASIDE = re.compile(r" \((?:[^()]*[a-z]{2}|[^()]*[°=])[^()]*\)")
_REASON = re.compile(r",? (?:because|since|which|as there|given|assuming|but|or about|or approximately)\b")
_CONCLUSION = re.compile(
    r"(?i)\W*(?:therefore|thus|so|hence|in total|finally|donc|also|por lo tanto|итак|所以|因此)"
)
_AFTERTHOUGHT = re.compile(r"(?i)\W*(?:note|check|verif|to (?:check|verify)|let me know|double.check|indeed)")
_SERIES_GAP = re.compile(r"\s*(?:[,:-]|,? ?(?:and|or|to|y|et|und|oder|ou|и|или))\s*(?:[a-z]_?\d? ?= ?)?")
_EQUALS = re.compile(r"[=≈][\s*]*$")
_IN_FORMULA = re.compile(r"[√π^]|\d[a-z(]\b|[a-z)] ?[-+/] ?\d|\d ?[-+] ?[a-z]\b")
_MAX_BARE_CHARS = 16  # of words around a number that is the whole answer: "about 5 apples"


def bare_value(question: Question, text: str) -> Claim | None:
    """The number, series or formula that is all that `text` says."""
    text = plain_math(text).strip(" .*`")
    found = mentions(text, decimal_comma=question.decimal_comma)
    if len(found) == 1 and not text[: found[0].start].strip("~≈ ") and not text[found[0].end :].strip(" 。!"):
        return _claim(question, text, found, 0)
    return read_formula(text)


def read_number(question: Question, text: str, stated: str | None) -> Claim | None:
    """The result: where the reply states it, else at the end of its working, else at its start."""
    if stated and (claim := _in_sentence(question, stated, worked=False, spelt=True)):
        return claim
    worked = "=" in text or len(question.numbers) > 1
    first = opening(text[:200] if worked else text)
    if len(first) > 1 and len(first[0]) < _MAX_BARE_CHARS and not text.startswith("1. "):
        if claim := bare_value(question, first[0]):
            return claim
    candidates = _conclusions(text) if worked else first
    # A number that the question gave is the result only if the reply has no other.
    for sentence in candidates:
        claim = _in_sentence(question, sentence, worked=worked, spelt=not worked, new_only=not worked)
        if claim:
            return claim
    return _in_sentence(question, candidates[0], worked=worked, spelt=True) if candidates else None


def _conclusions(text: str) -> list[str]:
    """The closing sentences, the likeliest to hold the result first."""
    last = [sentence for sentence in closing(text)[:6] if not _AFTERTHOUGHT.match(sentence)]
    if len(last) > 1 and "=" not in last[0] and not _CONCLUSION.match(last[0]) and _CONCLUSION.match(last[1]):
        last[:2] = last[1::-1]
    return last


def _in_sentence(
    question: Question, sentence: str, *, worked: bool, spelt: bool, new_only: bool = False
) -> Claim | None:
    sentence = plain_math(_NOTE.sub("", sentence))
    without_asides = _ASIDE.sub("", sentence)
    forms = [_REASON.split(without_asides)[0], without_asides, sentence] if len(sentence) > 12 else [sentence]
    for form in dict.fromkeys(forms):
        found = mentions(form, decimal_comma=question.decimal_comma)
        if not any(_is_new(question, mention) for mention in found) and (spelt or _CONCLUSION.match(form)):
            form = with_digits(form)
            found = mentions(form, decimal_comma=question.decimal_comma)
        has_new = any(_is_new(question, mention) for mention in found)
        if has_new or (found and not new_only and not _opens_with_premise(form, without_asides)):
            return _claim(question, form, found, _pick(question, form, found, worked))
    return None if new_only or len(sentence) > _MAX_BARE_CHARS else read_formula(sentence)


def _opens_with_premise(clause: str, sentence: str) -> bool:
    return "=" in sentence[len(clause) :] and not _CONCLUSION.match(clause)


def _is_new(question: Question, mention: Mention) -> bool:
    return not mention.quantity or mention.quantity.value not in question.numbers


def _pick(question: Question, sentence: str, found: list[Mention], worked: bool) -> int:
    """The place in `found` of the result."""
    if len(found) == 1:
        return 0
    # In "2 + 3 = 5 apples" only what follows the last equals sign can be the result.
    results = [i for i, mention in enumerate(found) if _EQUALS.search(sentence[: mention.start][-6:])]

    def rank(i: int) -> tuple[bool, ...]:
        mention = found[i]
        is_bold = sentence.count("**", 0, mention.start) % 2 == 1
        is_denied = bool(mention.quantity and mention.quantity.bound == "≠")
        counts_asked = not set(terms(sentence[mention.end : mention.end + 20])[:1]).isdisjoint(
            question.asked[:3]
        )
        is_new = _is_new(question, mention)
        return not is_denied, is_bold, i in results[-1:], is_new, counts_asked

    places = range(len(found))
    return max(reversed(places) if worked else places, key=rank)


def _claim(question: Question, sentence: str, found: list[Mention], picked: int) -> Claim:
    """The picked number, with the series or formula that it is part of."""
    mention = found[picked]
    if _IN_FORMULA.search(sentence) and (formula := _formula_around(sentence, mention)):
        return formula
    first = last = picked
    while first > 0 and _joined(sentence, found[first - 1], found[first]):
        first -= 1
    while last + 1 < len(found) and _joined(sentence, found[last], found[last + 1]):
        last += 1
    shown = sentence[found[first].start : found[last].end]
    if first == last:
        is_version = "." in shown and "version" in question.terms
        return mention.quantity if mention.quantity and not is_version else Exact(shown, shown)
    series = [_key(sentence, mention) for mention in found[first : last + 1]]
    in_order = (
        question.ordered or ":" in shown or "(" in sentence[: found[first].start][-1:] or "y =" in shown
    )
    unit = found[last].quantity.unit if found[last].quantity else None  # type: ignore[union-attr]
    return Exact(shown, ",".join(series if in_order else sorted(series)) + (str(unit) if unit else ""))


def _key(sentence: str, mention: Mention) -> str:
    quantity = mention.quantity
    return f"{quantity.bound}{quantity.value:.15g}" if quantity else sentence[mention.start : mention.end]


def _joined(sentence: str, left: Mention, right: Mention) -> bool:
    gap = sentence[left.end : right.start]
    if not _SERIES_GAP.fullmatch(gap) or gap == " - ":
        return False
    # "5 km or 3.1 miles" says one thing twice.
    return not (
        left.quantity and right.quantity and left.quantity.unit not in (None, right.quantity.unit)
    ) and not ("or" in gap and left.quantity and right.quantity and left.quantity.compare(right.quantity))


def _formula_around(sentence: str, mention: Mention) -> Exact | None:
    before, after = sentence[: mention.start].split(" "), sentence[mention.end :].split(" ")
    left = next((i for i in range(len(before), 0, -1) if not is_notation(before[i - 1])), 0)
    right = next((i for i, token in enumerate(after) if not is_notation(token)), len(after))
    # The number itself is masked, so that "5kg" or "1/2" alone does not pass for a formula.
    head, tail = " ".join(before[left:]).rpartition("=")[2], " ".join(after[:right])
    if not _IN_FORMULA.search(f"{head}0{tail}"):
        return None
    return read_formula(head + sentence[mention.start : mention.end] + tail)
