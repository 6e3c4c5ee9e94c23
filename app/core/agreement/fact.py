"""Short facts: the name or phrase that a sentence adds to the question."""

import re
from typing import NamedTuple, Self

from app.core.agreement.lexicon import NEGATIONS, OPPOSITES, STOP_WORDS, word_set
from app.core.agreement.model import Claim, Exact, Question
from app.core.agreement.spaceless import is_spaceless, without_echo
from app.core.agreement.text import WORD, fold, main_clause, stem, terms

Phrase = frozenset[str]

# A name with one of these is not the name without it: West Virginia, Henry II, very positive.
_DISTINGUISHING = (
    NEGATIONS
    | word_set("""new north south east west northern southern eastern western upper lower
    central equatorial great jr sr ii iii iv v vi vii viii vice anti very semi half sub dioxide monoxide oxide""")
)
_NAME_LINKS = word_set("of the de del da di du van von der la le s al el bin")
_CONCESSION = re.compile(
    r"(?i)^\W*(?:(?:while|although|though|despite|unlike|contrary|according|based|as of|as an ai)\b[^,]*,"
    r"|.*\b(?:think|believe|assume|thought|mistaken\w*)\b.*?\b(?:but|however)\b)"
)
_DENIAL = re.compile(
    r"\b(?:not|rather than|instead of|nicht|pas|no es|не)\b.*?(?:[,;]|\b(?:but|sondern|mais|sino)\b|$)"
    r"|不是[^,。]*|[^は、,]*ではなく"
)
_BOLD = re.compile(r"\*\*(.+?)\*\*")
_LIST_GAP = re.compile(r",|\b(?:and|or|y|et|und|и)\b|[、&]")
_FOOTNOTE = re.compile(r"(?<=[a-z]{3})\d{1,2}(?=[.,]|$)|\[\^?\d+\^?\]")
_REVERSING = word_set("by behind lost loses")


class _Span(NamedTuple):
    terms: list[str]
    start: int
    end: int
    named: bool


class Fact(Claim, frozen=True):
    phrases: tuple[Phrase, ...]  # the answer: its names if it has any, else its other new words
    clause: Phrase  # every new term of the clause that gives the answer
    named: bool
    listed: bool  # several items, all of which count
    denied: bool  # it says only what the answer is not

    def compare(self, other: Self) -> float:
        if self.denied != other.denied:
            return 0.0
        if self.listed or other.listed:
            return float(self._within(other) and other._within(self))
        return float(self._within(other) or other._within(self))

    def _within(self, other: Self) -> bool:
        """Whether the other says everything that this one does."""
        return all(other._has(phrase) for phrase in self.phrases)

    def _has(self, phrase: Phrase) -> bool:
        for own in self.phrases:
            if phrase <= own or (own <= phrase and self.named):
                return _DISTINGUISHING.isdisjoint(phrase ^ own)
        return phrase <= self.clause


def read_alternative(question: Question, sentence: str) -> Exact | None:
    """Which of the alternatives in "tea or coffee?" the sentence picks."""
    clause = _DENIAL.sub(" ", _CONCESSION.sub("", main_clause(sentence)))
    said = [stem(word) for word in WORD.findall(fold(clause))]
    places = [at for at, term in enumerate(said) if term in question.alternatives and term not in said[:at]]
    if not places:
        return None
    between = said[places[0] + 1 : places[-1]]
    if not {"and", "or", "nor"}.isdisjoint(between):
        return None
    # "Tea is weaker than coffee" answers "Which is stronger?" with the one that it names last.
    reversed_ = any(
        word in _REVERSING or not OPPOSITES.get(word, frozenset()).isdisjoint(question.asked)
        for word in between
    )
    picked = said[places[-1] if reversed_ else places[0]]
    shown = (
        next(word for word in WORD.findall(clause) if stem(fold(word)) == picked)
        if clause.isascii()
        else picked
    )
    return Exact(shown, picked)


def read_fact(question: Question, sentence: str) -> Fact | None:
    """What the sentence says beyond the question, or None if that is nothing."""
    sentence = _CONCESSION.sub("", _FOOTNOTE.sub("", sentence))
    affirmed = _DENIAL.sub(", ", sentence)
    for clause in dict.fromkeys((*_BOLD.findall(affirmed), main_clause(affirmed), affirmed)):
        if fact := _fact(question, clause, denied=False):
            return fact
    return _fact(question, sentence, denied=True) if affirmed != sentence else None


def _fact(question: Question, clause: str, *, denied: bool) -> Fact | None:
    spans = _spans(question, clause)
    new_names = [span for span in spans if span.named and not question.terms.issuperset(span.terms)]
    answer = new_names or spans
    if not answer:
        return None
    gaps = [clause[left.end : right.start] for left, right in zip(answer, answer[1:], strict=False)]
    listed = (
        any(_LIST_GAP.search(gap) and len(gap) < 8 and gap != ", " for gap in gaps[:2])
        or gaps[:2] == [", "] * 2
    )
    phrases = tuple(frozenset(span.terms) for span in answer)
    shown = ", ".join(dict.fromkeys(clause[span.start : span.end] for span in answer))
    return Fact(
        short=f"not {shown}" if denied else shown,
        phrases=phrases,
        clause=frozenset(term for span in spans for term in span.terms),
        named=bool(new_names),
        listed=listed,
        denied=denied,
    )


def _spans(question: Question, clause: str) -> list[_Span]:
    """The runs of words that the asking sentence did not have. A name and a plain word never share one."""
    spans: list[_Span] = []
    open_until = -1  # a word that starts here continues the last span
    for match in WORD.finditer(clause):
        raw, (start, end) = match[0], match.span()
        word = fold(raw)
        if is_spaceless(word):
            spans += [_Span(piece, start, end, False) for piece in without_echo(word, question.text)]
            continue
        named = raw[0].isupper() or (
            raw[0].isdigit() and bool(spans) and spans[-1].named and start <= open_until
        )
        is_letter = len(raw) == 1 and named and start > 0 and clause[end : end + 1] != "." and raw != "I"
        if (word in STOP_WORDS and not is_letter) or (term := stem(word)) in question.asked:
            links = start <= open_until and spans[-1].named and (named or word in _NAME_LINKS)
            open_until = end + 1 if links else -1
        elif len(raw) == 1 and clause[end : end + 1] == "." and end + 1 < len(clause):
            continue  # an initial
        elif start <= open_until and spans[-1].named == named and clause[start - 1] in " -'":
            spans[-1] = _Span([*spans[-1].terms, term], spans[-1].start, end, named)
            open_until = end + 1
        else:
            spans.append(_Span([term], start, end, named))
            open_until = end + 1
    return spans


def read_sequence(question: Question, text: str) -> Exact | None:
    """Every term in its place: for a ranking, or a reply made only of the question's words."""
    said = [term for term in terms(re.sub(r"(?m)^\s*\d+[.)] ", "", text.rpartition(":")[2] or text))]
    return Exact(text, " ".join(said)) if said else None
