"""Short facts: the name or phrase that a sentence adds to the question."""

from itertools import pairwise
from string import ascii_lowercase
from typing import Self

from app.agreement.lexicon import NEGATIONS, word_set
from app.agreement.model import Claim, Question, Wants
from app.agreement.patterns import pattern
from app.agreement.phrases import Phrase, new_phrases
from app.agreement.text import affirmed_part, main_clause, stem, swaps_roles, terms, words

# A name with one of these is not the name without it: West Virginia, Henry II, carbon dioxide, O positive.
_MODIFIERS = """
    new north south east west northern southern eastern western upper lower central equatorial great avoid
    plus jr sr ii iii iv v vi vii viii vice deputy anti very semi half sub dioxide monoxide oxide chloride
"""
_DISTINGUISHING = frozenset(map(stem, NEGATIONS | word_set(_MODIFIERS))) | set(ascii_lowercase)
_BOLD = pattern(r"\*\*(.+?)\*\*")
_SIGNS = pattern(r"!=|[<>=≤≥≠^|]+|&&")
_TRAILING_NUMBER = pattern(r"(?<=[a-z]{4})\d{1,2}$")
# Citation marks, and "one" where it is a pronoun.
_NOISE = pattern(r"\[\^?\d+\^?\]|(?<=\b[Tt]he) one\b|\b[Oo]ne (?=of )")
_COPULA = pattern(r" (?:is|was|are|were|es|fue|est|ist|war) |: ")
_RESTATED_SHARE = 0.6  # of the question's terms
_CONJUNCTION = pattern(r",? ?(?:and|or|y|et|und|и|&)(?: the| an?)?|、")


class Fact(Claim, frozen=True):
    phrases: tuple[frozenset[str], ...]  # the answer: its names if it has any, else its other new words
    subject: frozenset[str]  # a phrase that opens a whole sentence, and so is what the sentence is about
    clause: frozenset[str]  # every new term of the clause that gives the answer
    wording: tuple[str, ...]
    signs: list[str]  # operators, which no term holds
    named: bool
    listed: bool  # several items, all of which count
    denied: bool  # it says only what the answer is not

    def compare(self, other: Self) -> float:
        if self.denied != other.denied or (self.signs and other.signs and self.signs != other.signs):
            return 0.0
        if self.listed or other.listed:
            return float(self._within(other) and other._within(self))
        if self.subject and other.subject and self.subject.isdisjoint(other.subject):
            return 0.0
        same = (
            self._within(other) or other._within(self) or self._abbreviates(other) or other._abbreviates(self)
        )
        return float(same and not swaps_roles(self.wording, other.wording, self.clause))

    def _abbreviates(self, other: Self) -> bool:
        letters = self.short.replace(".", "").replace("USA", "US")
        initials = "".join(word[0] for word in other.short.split() if word[0].isupper())
        return len(letters) > 1 and letters.isupper() and letters in (initials, other.short.replace(".", ""))

    def _within(self, other: Self) -> bool:
        """Whether the other says everything that this one does, and about the same thing."""
        if other.subject and other.subject.isdisjoint(self.clause):
            return False
        return all(other._has(phrase) for phrase in self.phrases)

    def _has(self, phrase: frozenset[str]) -> bool:
        for own in self.phrases:
            if phrase <= own or (own <= phrase and self.named):
                extra = phrase ^ own
                return len(extra) > 2 or _DISTINGUISHING.isdisjoint(extra)
        # A name may carry a number, be it a version or a citation mark, that the other leaves out.
        return phrase <= self.clause or phrase <= {_TRAILING_NUMBER.sub("", term) for term in self.clause}


def read_fact(question: Question, sentence: str) -> Fact | None:
    """What the sentence says beyond the question, or None if that is nothing."""
    sentence = _NOISE.sub("", sentence)
    affirmed = affirmed_part(sentence)
    for clause in dict.fromkeys((*_set_off(question, affirmed), main_clause(affirmed), affirmed)):
        if fact := _fact(question, clause.lstrip(" ,*"), denied=False):
            return fact
    return _fact(question, sentence, denied=True) if affirmed != sentence else None


def _set_off(question: Question, sentence: str) -> list[str]:
    """What the sentence puts in bold, or in quotes."""
    if "**" in sentence:
        return _BOLD.findall(sentence)
    if '"' not in sentence or question.wants in (Wants.PERSON, Wants.PLACE):
        return []
    # A quote that is mostly the question's words only names the subject.
    quotes = [(quote, terms(quote)) for quote in sentence.split('"')[1::2]]
    new = [quote for quote, said in quotes if sum(term in question.terms for term in said) < len(said) / 2]
    return [" or ".join(new)] if new else []


def _fact(question: Question, clause: str, *, denied: bool) -> Fact | None:
    phrases = new_phrases(question, clause)
    if not phrases:
        return None
    phrases = _complement(question, clause, phrases)
    first = phrases[0]
    opens_sentence = (
        clause[: first.start] in ("", "The ", '"', "'") and clause[first.end : first.end + 1] == " "
    )
    is_subject = (
        opens_sentence and not first.attached and (first.named or (len(first.terms) > 1 and first.start == 0))
    )
    names = _answering_names(question, phrases)
    answer = names or phrases
    if first.start == 0 and not first.named and names:
        answer = [first, *names]  # it may be a name too
    shown = ", ".join(dict.fromkeys(clause[phrase.start : phrase.end] for phrase in answer))
    return Fact(
        short=clause if denied else shown,
        phrases=tuple(frozenset(phrase.terms) for phrase in answer),
        subject=frozenset(first.terms if is_subject and answer[0] is first else ()),
        clause=frozenset(term for phrase in phrases for term in phrase.terms),
        wording=tuple(words(clause)),
        signs=_SIGNS.findall(clause),
        named=bool(names),
        listed=_is_list(question, clause, answer),
        denied=denied,
    )


def _complement(question: Question, clause: str, phrases: list[Phrase]) -> list[Phrase]:
    """In "the author of the famous Russian novel is X" the answer is what follows "is"."""
    if len(phrases) == 1 or (phrases[0].start == 0 and ":" not in clause):
        return phrases
    for link in _COPULA.finditer(clause):
        restated = set(terms(clause[: link.start()])).intersection(question.asked)
        if len(restated) >= _RESTATED_SHARE * len(set(question.asked)):
            after = [phrase for phrase in phrases if phrase.start >= link.end()]
            names_nobody = question.wants is Wants.PERSON and not any(
                p.named and not p.attached for p in after
            )
            return phrases if names_nobody else after or phrases
    return phrases


def _answering_names(question: Question, phrases: list[Phrase]) -> list[Phrase]:
    """The names that answer the question. In "a steel tower in Paris" none does, unless it asked where."""
    names = [phrase for phrase in phrases if phrase.named and not question.terms.issuperset(phrase.terms)]
    if question.wants is Wants.THING and phrases[0].terms[0].isdigit() and not phrases[0].named:
        return []  # "40 km around the Equator" is a measure
    central = [name for name in names if not name.circumstantial]
    if question.wants is Wants.PLACE:
        return [name for name in names if not name.attached] or names
    if question.wants is Wants.PERSON:
        return [name for name in central if not name.attached] or central
    if all(name.attached for name in names):
        return []
    return names if central or question.wants is Wants.NAME else []


def _is_list(question: Question, clause: str, answer: list[Phrase]) -> bool:
    gaps = [clause[left.end : right.start].strip("\"'* ") for left, right in pairwise(answer[:4])]
    # "Austin, Texas, USA" is one place.
    commas = gaps[:2] == [",", ","] and question.wants is not Wants.PLACE and not answer[0].circumstantial
    if answer[0].named and gaps and gaps[0] != ",":
        gaps = gaps[:1]  # a list further on is about the answer, as its authors are
    return commas or any(map(_CONJUNCTION.fullmatch, gaps))
