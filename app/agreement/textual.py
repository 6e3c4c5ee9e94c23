"""Chooses the reader for an answer that is given in words."""

from app.agreement.alternatives import read_alternative
from app.agreement.choice import read_choice
from app.agreement.dates import read_moment
from app.agreement.fact import Fact, read_fact
from app.agreement.formula import plain_math, read_formula
from app.agreement.lead import LIST_ITEM, leading_sentences
from app.agreement.model import SEEKS_NAME, Claim, Exact, Question, Wants
from app.agreement.number_words import NUMBER_WORDS
from app.agreement.numeric import bare_value, read_number
from app.agreement.patterns import pattern
from app.agreement.prose import LONG_PROSE_CHARS, read_prose
from app.agreement.quantities import Quantity
from app.agreement.text import WINDOW, main_clause, opening, stem, terms, without_asides, words
from app.agreement.verdict import plain_verdict, read_verdict

_MAX_VALUE_CHARS = 60  # a text this short may be nothing but a value
# A clause with more new words than this, and no name, describes rather than names. Both are guesses.
_MAX_FACT_TERMS, _MAX_LEADING_TERMS = 5, 3
_MAX_DATE_WORDS = 4
_MAX_MEASURE_TERMS = 8  # a number among more words than this is a detail
_ESSAY_CHARS = 1200  # a reply this long says more than its first sentence can stand for; a guess
_DIGIT = pattern(r"\d")
_SEQUENCE = pattern(r"[,>\n]| then ")
_INNER_CAPITAL = pattern(r" [A-Z][a-z]")
_ALGEBRA = pattern(r"[√π]|[a-z]\^|\d[a-z] ?[-+]|[a-z] [-+] ")
_POINT = pattern(r"\(-?\d[\d.]*, ")


def read_text(question: Question, text: str, stated: str | None) -> Claim | None:
    """The answer in a cleaned text. `stated` is the part that the text itself calls its answer."""
    if question.options:
        choice = read_choice(question, text, stated)
        if choice or (len(text) > LONG_PROSE_CHARS and "A" in question.options):
            return choice
    return (
        read_value(question, stated or text)
        or _read_as_asked(question, text, stated)
        or _read_words(question, text, stated)
    )


def read_value(question: Question, text: str) -> Claim | None:
    """A date, number, formula or verdict that stands alone."""
    if len(text) > _MAX_VALUE_CHARS:
        return None
    said = words(text)
    if not question.alternatives.isdisjoint(map(stem, said)):
        return None
    if not _DIGIT.search(text) and "\\" not in text:
        if said and NUMBER_WORDS.issuperset(said):
            return read_number(question, text, text)
        return plain_verdict(text) if said in (["yes"], ["no"], ["true"], ["false"]) else None
    may_be_date = len(said) <= _MAX_DATE_WORDS and not text.isdecimal()
    if may_be_date and (moment := read_moment(question, plain_math(text), asked_when=False)):
        return moment
    return bare_value(question, text) if question.wants is not Wants.VERDICT else None


def _read_as_asked(question: Question, text: str, stated: str | None) -> Claim | None:
    """The kind of answer that the question wants, if the reply has one."""
    wants_verdict = question.wants in (Wants.VERDICT, Wants.MAYBE_VERDICT)
    if wants_verdict and (verdict := read_verdict(question, text, stated)):
        return verdict
    if question.wants is Wants.DATE and (date := _read_date(question, text, stated)):
        return date
    is_working = question.numbers and "=" in text and question.wants not in (Wants.PROSE, Wants.VERDICT)
    if question.wants is Wants.NUMBER or (is_working and not question.alternatives):
        return read_number(question, text, stated)
    return None


def _read_date(question: Question, text: str, stated: str | None) -> Claim | None:
    lead = stated or without_asides(text[:WINDOW])
    # "It opened in 1820 and closed in 1974": the question's last word says which is meant.
    clauses = (part for sentence in opening(lead) for part in sentence.split(" and "))
    to_the_point = [clause for clause in clauses if set(question.asked[-1:]) & set(terms(clause))]
    for part in (*to_the_point[:1], lead):
        if moment := read_moment(question, part, asked_when=True):
            return moment
    # 44 BC, or a range of years
    return (
        read_number(question, text, stated) if len(text) < LONG_PROSE_CHARS and _DIGIT.search(text) else None
    )


def _read_words(question: Question, text: str, stated: str | None) -> Claim | None:
    is_long = len(text) >= LONG_PROSE_CHARS
    if is_long and not stated and _is_essay(question, text):
        return read_prose(question, text)
    if question.ordered and not is_long and _SEQUENCE.search(text):
        return _in_order(LIST_ITEM.sub(" ", text).rpartition(":")[2])
    if claim := _read_lead(question, [stated] if stated else leading_sentences(question, text), is_long):
        return claim
    if is_long or not question.terms.issuperset(terms(text)):
        return read_prose(question, text)
    return _read_echo(question, text)


def _read_lead(question: Question, lead: list[str], is_long: bool) -> Claim | None:
    """The short answer in the first sentence that says anything, unless that sentence describes."""
    if is_long and question.wants in (Wants.PERSON, Wants.PLACE) and not question.alternatives:
        facts = (read_fact(question, sentence) for sentence in lead[:2])
        if named := next((fact for fact in facts if fact and fact.named), None):
            return named
    for sentence in map(plain_math, lead):
        if question.alternatives and (picked := _pick(question, sentence)):
            return picked
        complement = sentence.partition(" is ")[2]
        if _ALGEBRA.search(complement) and (formula := read_formula(complement)):
            return formula
        if fact := read_fact(question, sentence):
            describes = _describes(question, fact, is_long)
            if describes and question.wants is Wants.PROSE:
                return None
            return _figure(question, fact, sentence) or (None if describes else fact)
    return None


def _read_echo(question: Question, text: str) -> Exact | None:
    """A reply made only of the question's terms."""
    given, said = words(question.text), words(text)
    # What is new may be only an ending: "walked", where the question had "walk".
    inflected = [word for word in said if word not in given and word not in question.grammar]
    if len(inflected) == 1 and stem(inflected[0]) in question.asked[-1:] and "not" not in said:
        return Exact(inflected[0], inflected[0])
    return _in_order(text) if said != given else None


def _pick(question: Question, sentence: str) -> Exact | None:
    """One of the alternatives, which may be worded in more of the question than was taken for them."""
    said = terms(sentence)
    is_quote = said and question.terms.issuperset(said)
    return read_alternative(question, sentence) or (_in_order(sentence) if is_quote else None)


def _is_essay(question: Question, text: str) -> bool:
    if question.wants in (Wants.PROSE, Wants.UNKNOWN, Wants.VERDICT, Wants.MAYBE_VERDICT):
        return not question.alternatives
    return len(text) > _ESSAY_CHARS


def _describes(question: Question, fact: Fact, is_long: bool) -> bool:
    if question.wants is Wants.PROSE:
        return len(fact.clause) > _MAX_LEADING_TERMS
    return (
        not fact.named
        and not fact.listed
        and len(fact.clause) > (_MAX_LEADING_TERMS if is_long else _MAX_FACT_TERMS)
    )


def _is_about_figure(question: Question, fact: Fact) -> bool:
    if fact.named or fact.denied or len(fact.clause) > _MAX_MEASURE_TERMS or question.wants is Wants.VERDICT:
        return False
    before_figure = _DIGIT.split(fact.short, maxsplit=1)[0]
    seeks_name = question.wants is Wants.PERSON or (question.wants in SEEKS_NAME and fact.subject)
    if (before_figure and seeks_name) or _INNER_CAPITAL.search(before_figure):
        return False
    # Among other phrases, "one" is more often an article: "one example is ...".
    spelt = NUMBER_WORDS if len(fact.phrases) == 1 else NUMBER_WORDS - {"one"}
    return any(term.removeprefix("v")[:1].isdigit() or term in spelt for term in fact.clause)


def _figure(question: Question, fact: Fact, sentence: str) -> Claim | None:
    """A fact that names nothing but holds a date or a number is that date or number."""
    if not _is_about_figure(question, fact):
        return None
    clause = sentence if _POINT.search(sentence) else main_clause(sentence)
    figure = read_moment(question, sentence, asked_when=False) or read_number(question, clause, clause)
    # In "the three colours are red, green and blue" the number only introduces the answer.
    is_preface = isinstance(figure, Quantity) and (fact.listed or figure.value in question.numbers)
    return None if is_preface else figure


def _in_order(text: str) -> Exact | None:
    """Every term in its place."""
    key = " ".join(terms(text.replace("-", " minus ")) or words(text)) or text.strip()
    return Exact(text, key) if key else None
