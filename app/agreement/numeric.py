"""Numeric answers: which of the numbers in a reply is its result."""

from itertools import pairwise

from msgspec import structs

from app.agreement.formula import is_notation, plain_math, read_formula
from app.agreement.mentions import Mention, mentions, plain_numbers
from app.agreement.model import Claim, Exact, Question
from app.agreement.number_words import NUMBER_WORDS, with_digits
from app.agreement.patterns import pattern
from app.agreement.quantities import Quantity
from app.agreement.text import WINDOW, closing, opening, stem, terms

_NOTE = pattern(r"<<[^<>]*>>|\[\^?\d\^?\](?=[.,]|$)(?<=\w...)|^\d{1,2}[.)] (?=\D)|^(?i:\W*step \d+)")
_ASIDE = pattern(r" \((?=[^()]*(?:[a-z]{2}|[°=]))[^()]*\)")
_REASON = pattern(r",? (?:because|since|as there|given|assuming|but|or about|or approximately)\b")
_STEP = pattern(r"(?i)\W*(?:step \d|1$)")
_NONE = pattern(r"(?i)\W*none\b|.{0,60}\b(?:has|have|are|is|were) no (?!way|in)")
_CONCLUSION = pattern(
    r"(?i)\W*(?:therefore|thus|so|hence|in total|finally|donc|also|por lo tanto|итак|所以|因此)"
)
_AFTERTHOUGHT = pattern(r"(?i)\W*(?:note|check|verif|to (?:check|verify)|let me know|double.check|indeed)")
_SERIES_GAP = pattern(r"\s*(?:[,:-]|,? ?(?:and|or|to|y|et|und|oder|ou|и|или))\s*(?:[a-z]_?\d? ?= ?)?")
_INTERVAL = pattern(r"\S+ ?[<>≤≥]=? ?[a-z] ?[<>≤≥]=? ?\S+")
_EQUATIONS = pattern(r"=.*(?:,| and| or) [a-z]_?\d? ?=")
_VARIABLE = pattern(r"\b([a-z]) ?= ?$")
_NOUN = pattern(r"[\d.,]+ ?([^\W\d]{2,})")
_IN = pattern(r"(?i)\b(?:in|of|by|on|after|for|day|week|year) $")
_MERIDIEM = pattern(r"^ ?([ap])[.m]")
_THEREFORE = pattern(r"[.\n]\s*(?:So|Therefore|Thus|Hence)\b|, so ")
_YEAR = pattern(r"\b(?:[Ii]n|[Ss]ince|of) (?:1[5-9]|20)\d\d$")
_ODDS = pattern(r"(?<=\d) (?:in|out of) (?=\d)")
_CHANCE = frozenset(map(stem, ("probability", "chance")))
_EQUALS = pattern(r"[=≈][\s*]*$")
_IN_FORMULA = pattern(r"[√π^]|\d[a-z(]\b|[a-z)] ?[-+/] ?\d|\d ?[-+] ?[a-z]\b")
_MAX_HEADLINE_CHARS = 160
_MAX_BARE_CHARS = 16


def bare_value(question: Question, text: str) -> Claim | None:
    """The number, series or formula that is all that `text` says."""
    text = plain_math(text).rstrip(" .*`").lstrip(" *`")
    if text.isdecimal() and len(text) < _MAX_BARE_CHARS:  # by far the commonest case
        return Quantity(text, int(text))
    found = mentions(text, decimal_comma=question.decimal_comma)
    if len(found) == 1 and not text[: found[0].start].strip("~≈ ") and not text[found[0].end :].strip(" 。!"):
        return _claim(question, text, found, 0)
    if _INTERVAL.fullmatch(text):
        return Exact(text, text.replace(" ", "").replace("<=", "≤").replace(">=", "≥"))
    # Working that ends in a quantity, or several equations, are for `read_number`.
    ends_in_quantity = found and found[-1].end == len(text) and _EQUALS.search(text[: found[-1].start])
    return None if ends_in_quantity or _EQUATIONS.search(text) else read_formula(text)


def read_number(question: Question, text: str, stated: str | None) -> Claim | None:
    """The result: where the reply states it, else at the end of its working, else at its start."""
    if stated and (claim := _in_sentence(question, stated, worked=False, spelt=True)):
        return claim
    worked = (
        "=" in text
        or len(question.numbers) > 1
        or bool(question.numbers and _THEREFORE.search(text[-WINDOW:]))
    )
    candidates = _conclusions(question, text) if worked else opening(text)
    if not worked and question.counted:
        candidates.sort(key=lambda sentence: not _counts(question, sentence))
    # A number that the question gave is the result only if the reply has no other.
    for sentence in candidates:
        if claim := _in_sentence(question, sentence, worked=worked, spelt=not worked, new_only=not worked):
            return claim
        if not worked and _NONE.match(sentence):
            return Quantity("0", 0)
    return _in_sentence(question, candidates[0], worked=worked, spelt=True) if candidates else None


def _counts(question: Question, sentence: str) -> bool:
    """Whether the sentence has a number right before the thing that "how many" asked about."""
    return any(
        term in question.counted and (before.isdigit() or before in NUMBER_WORDS)
        for before, term in pairwise(terms(sentence))
    )


def _conclusions(question: Question, text: str) -> list[str]:
    """The sentences that may hold the result of some working, the likeliest first."""
    last = [sentence for sentence in closing(text)[:6] if not _AFTERTHOUGHT.match(sentence)]
    if len(last) > 1 and "=" not in last[0] and not _CONCLUSION.match(last[0]) and _CONCLUSION.match(last[1]):
        last[:2] = last[1::-1]
    first = opening(text[:_MAX_HEADLINE_CHARS])
    if len(first) > 1 and last and _is_headline(question, first[0], last[0]):
        return [first[0], *last]
    return last


def _is_headline(question: Question, first: str, last: str) -> bool:
    """Whether a reply gives its result first and its working after."""
    new = plain_numbers(first) - question.numbers
    if len(new) != 1 or "=" in first or first.endswith(":") or _STEP.match(first):
        return False
    said = set(terms(first))
    if len(said) == 1 or (len(said) == 2 and first.startswith("**")):
        return True
    asked = set(question.asked)
    # It restates most of the question, and more of it than the last sentence does.
    to_beat = max(len(asked) * 0.6, len(asked.intersection(terms(last))))
    return len(asked & said) > to_beat and not _CONCLUSION.match(last)


def _in_sentence(
    question: Question, sentence: str, *, worked: bool, spelt: bool, new_only: bool = False
) -> Claim | None:
    sentence = plain_math(_NOTE.sub("", sentence))
    if not _CHANCE.isdisjoint(question.asked):
        sentence = _ODDS.sub("/", with_digits(sentence) if spelt else sentence)
    without_asides = _ASIDE.sub("", sentence)
    forms = [_REASON.split(without_asides)[0], without_asides, sentence] if len(sentence) > 12 else [sentence]
    for form in dict.fromkeys(forms):
        found = mentions(form, decimal_comma=question.decimal_comma)
        if not any(_is_new(question, mention) for mention in found) and (spelt or _CONCLUSION.match(form)):
            form = with_digits(form)
            found = mentions(form, decimal_comma=question.decimal_comma)
        has_new = any(_is_new(question, mention) for mention in found)
        if has_new or (found and not new_only and not _opens_with_premise(form, without_asides)):
            claim = _claim(question, form, found, _pick(question, form, found, worked))
            return claim if worked or "=" in form else _with_details(claim, form, found)
    return None if new_only or len(sentence) > _MAX_BARE_CHARS else read_formula(sentence)


def _with_details(claim: Claim, sentence: str, found: list[Mention]) -> Claim:
    """Keep every count in "3 apples and 4 pears", so that "3 apples and 5 pears" does not agree."""
    if not isinstance(claim, Quantity) or len(found) == 1:
        return claim
    counts: dict[str, object] = dict(claim.details)
    for quantity, start, _ in found:
        if quantity and (noun := _NOUN.match(sentence, start)):
            counts.setdefault(stem(noun[1].lower()), quantity.value)
    return structs.replace(claim, details=tuple(counts.items()))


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
        counted = terms(sentence[mention.end : mention.end + 20])[:1]
        counts_asked = len(counted) == 1 and counted[0] in question.counted
        is_new = _is_new(question, mention)
        is_year = bool(_YEAR.search(sentence[: mention.end][-12:]))
        return not is_denied, is_bold, i in results[-1:], is_new, counts_asked, not is_year

    places = range(len(found))
    # With nothing new in it, the sentence restates the sum and ends on its result.
    worked = worked or not any(_is_new(question, mention) for mention in found)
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
    # "In 2005, 700 people came" holds no list.
    is_pause = (
        last == first + 1
        and sentence[found[first].end : found[last].start] == ", "
        and _IN.search(sentence[: found[first].start])
    )
    if first < last and not is_pause:
        return _series(question, sentence, found[first : last + 1])
    shown = sentence[mention.start : mention.end]
    is_version = "." in shown and "version" in question.asked  # 3.10 is not 3.1
    return mention.quantity if mention.quantity and not is_version else Exact(shown, shown.lower())


def _series(question: Question, sentence: str, series: list[Mention]) -> Exact:
    """A range, a ratio, a point or a set of solutions."""
    start, end = series[0].start, series[-1].end
    if sentence[start - 1 : start] in ("(", "[") and (point := read_formula(sentence[start - 1 : end + 1])):
        return point
    shown = sentence[start:end]
    keys = [_key(sentence, mention) for mention in series]
    variables = [_VARIABLE.findall(sentence[: mention.start][-6:]) for mention in series]
    if len({tuple(variable) for variable in variables if variable}) > 1:
        keys = [f"{variable}{key}" for variable, key in zip(variables, keys, strict=True)]
    in_order = question.ordered or ":" in shown or sentence[series[0].end] == "-"
    unit = (series[-1].quantity and series[-1].quantity.unit) or _MERIDIEM.findall(
        sentence[end : end + 3].lower()
    )
    is_range = len(keys) == 2 and " to " in shown
    return Exact(shown, f"{keys if in_order or is_range else sorted(keys)} {unit}")


def _key(sentence: str, mention: Mention) -> str:
    quantity = mention.quantity
    return f"{quantity.bound}{quantity.value:.15g}" if quantity else sentence[mention.start : mention.end]


def _joined(sentence: str, left: Mention, right: Mention) -> bool:
    gap = sentence[left.end : right.start]
    if not _SERIES_GAP.fullmatch(gap) or gap == " - ":
        return False
    if not (left.quantity and right.quantity):
        return True
    # "5 km or 3.1 miles" and "0.7 or 70%" say one thing twice.
    is_repeat = "or" in gap and left.quantity.compare(right.quantity)
    return left.quantity.unit in (None, right.quantity.unit) and not is_repeat


def _formula_around(sentence: str, mention: Mention) -> Exact | None:
    before, after = sentence[: mention.start].split(" "), sentence[mention.end :].split(" ")
    left = next((i for i in range(len(before), 0, -1) if not is_notation(before[i - 1])), 0)
    right = next((i for i, token in enumerate(after) if not is_notation(token)), len(after))
    # The number itself is masked, so that "5kg" or "1/2" alone does not pass for a formula.
    head, tail = " ".join(before[left:]).rpartition("=")[2], " ".join(after[:right])
    if not _IN_FORMULA.search(f"{head}0{tail}"):
        return None
    return read_formula(head + sentence[mention.start : mention.end] + tail)
