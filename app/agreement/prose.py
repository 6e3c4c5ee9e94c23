"""Prose: graded by the words that two replies share, unless they contradict each other."""

import math
import string
from itertools import pairwise
from typing import Self

from msgspec import Struct

from app.agreement.lexicon import NEGATIONS, OPPOSITES, STOP_WORDS, word_set
from app.agreement.model import AGREEMENT_THRESHOLD, Claim, Exact, Question
from app.agreement.spaceless import is_spaceless, spaceless_terms
from app.agreement.text import MAX_PARSED_CHARS, both_ends, fold, stem, swaps_roles
from app.agreement.verdict import plain_verdict

LONG_PROSE_CHARS = 140  # more than one plain sentence; a guess
# The overlap (cosine of the sets of new word roots) at which two texts count as agreeing. It lies between the
# paraphrases and the rival explanations in the tests.
_AGREEING_OVERLAP = 0.35
_NEAR_COPY_OVERLAP = 0.75  # above it the texts differ in so little that every difference was meant; a guess
_PARAGRAPH_ROOTS = 40  # in a text this short, one contradiction is a large part of what is said; a guess
_SENTENCE_WORDS = 25
_MAX_DENIALS = 12  # keeps reading linear and comparing cheap
_ROOT_CHARS = 5  # cutting words short is the usual stemmer where the language is unknown
_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_WIDE_PUNCTUATION = "—…«»¿¡。、「」『』《》・·।،"
_POLAR = frozenset(OPPOSITES)
_FREQUENCIES = word_set("once twice hourly daily weekly monthly yearly")
_NO_CONTENT = STOP_WORDS | NEGATIONS


class _Denial(Struct, frozen=True):
    root: str  # of the first word after a negation
    scope: frozenset[str]  # roots of the few words after it
    only_use: bool  # the text never uses that word without the negation


class _Stance(Struct, frozen=True):
    """What a passage affirms and denies."""

    roots: set[str]
    denials: list[_Denial]
    polar: set[str]  # words that have an opposite, which the passage does not use too

    def opposes(self, other: Self, *, near_copy: bool = False) -> bool:
        return (
            self._denies(other, near_copy)
            or other._denies(self, near_copy)
            or any(not other.polar.isdisjoint(OPPOSITES[word]) for word in self.polar)
        )

    def _denies(self, other: Self, near_copy: bool) -> bool:
        return any(
            (mine.only_use or near_copy)
            and mine.root in other.roots
            and not any(mine.root in theirs.scope or theirs.root in mine.scope for theirs in other.denials)
            for mine in self.denials
        )


class Prose(Claim, frozen=True):
    new_roots: set[str]  # of the words that the question did not have
    whole: _Stance
    lead: _Stance  # of about the first sentence
    verdict: Exact | None  # an opening yes or no
    figures: set[str]
    results: set[str]  # the figures that it ends on, if the question had figures to work with
    names: set[str]  # capitalised inside the first sentence or two
    wording: list[str]
    long: bool

    def opens_with(self, terms: frozenset[str]) -> bool:
        """Whether the text starts by saying what a terse reply said."""
        denied = {root for denial in self.lead.denials for root in denial.scope}
        affirmed = self.lead.roots - denied
        affirmed |= set(map(stem, affirmed))
        return all(term[:_ROOT_CHARS] in affirmed for term in terms)

    def compare(self, other: Self) -> float:
        shared = len(self.new_roots & other.new_roots)
        overlap = shared / math.sqrt(len(self.new_roots) * len(other.new_roots)) if shared else 0.0
        if overlap < _AGREEING_OVERLAP:
            score = AGREEMENT_THRESHOLD * overlap / _AGREEING_OVERLAP
        else:
            score = 1 - (1 - AGREEMENT_THRESHOLD) * (1 - overlap) / (1 - _AGREEING_OVERLAP)
            if self._contradicts(other, near_copy=overlap > _NEAR_COPY_OVERLAP):
                score /= 2
        return score if self.long or other.long else float(score >= AGREEMENT_THRESHOLD)

    def _contradicts(self, other: Self, *, near_copy: bool) -> bool:
        if self.verdict and other.verdict and self.verdict != other.verdict:
            return True
        if self.lead.opposes(other.lead) or (self.results - other.results and other.results - self.results):
            return True
        if near_copy and swaps_roles(self.wording, other.wording):
            return True
        # Two long texts are bound to differ in some detail.
        if not near_copy and min(len(self.new_roots), len(other.new_roots)) >= _PARAGRAPH_ROOTS:
            return False
        other_figure = self.figures - other.figures and other.figures - self.figures
        other_name = self.names - other.whole.roots and other.names - self.whole.roots
        return bool(
            other_figure
            or (other_name and (near_copy or self.names.isdisjoint(other.names)))
            or self.whole.opposes(other.whole, near_copy=near_copy)
        )


def read_prose(question: Question, text: str) -> Prose:
    text = both_ends(text, MAX_PARSED_CHARS // 2, MAX_PARSED_CHARS // 2)
    said = _words(text)
    vocabulary = set(said)
    whole = _stance(said, vocabulary)
    figures = {*filter(str.isdigit, vocabulary), *(vocabulary & _FREQUENCIES)} - question.terms
    return Prose(
        short=text[:200],
        new_roots=whole.roots.difference([term[:_ROOT_CHARS] for term in question.terms]),
        whole=whole,
        lead=_stance(said[:_SENTENCE_WORDS], set(said[:_SENTENCE_WORDS])),
        verdict=plain_verdict(text),
        figures=figures,
        wording=said,
        results=figures.intersection(said[-_SENTENCE_WORDS:] if question.numbers else ()),
        names=_names(text[:200]) & whole.roots,
        # Counted in bytes, since a character of Chinese says as much as three of English.
        long=len(text.encode(errors="replace")) >= LONG_PROSE_CHARS,
    )


def _words(text: str) -> list[str]:
    """Several times faster than a regular expression finds them."""
    text = fold(text)
    for mark in "" if text.isascii() else _WIDE_PUNCTUATION:
        text = text.replace(mark, " ")
    said = text.encode(errors="replace").translate(_PUNCTUATION).decode().split()
    if not is_spaceless(text):
        return said
    return [term for word in said for term in (spaceless_terms(word) if is_spaceless(word) else (word,))]


def _stance(said: list[str], vocabulary: set[str]) -> _Stance:
    negations = vocabulary & NEGATIONS
    places = [at for at, word in enumerate(said) if word in negations] if negations else []
    denials = []
    for at in places[:_MAX_DENIALS]:
        scope = [word for word in said[at + 1 : at + 6] if word not in _NO_CONTENT]
        if scope and scope[0] != "only":
            roots = frozenset(word[:_ROOT_CHARS] for word in scope)
            denials.append(_Denial(scope[0][:_ROOT_CHARS], roots, said.count(scope[0]) == 1))
    denied = {denial.root for denial in denials}
    polar = {word for word in vocabulary & _POLAR if vocabulary.isdisjoint(OPPOSITES[word])}
    return _Stance(
        roots={word[:_ROOT_CHARS] for word in vocabulary - _NO_CONTENT},
        denials=denials,
        polar={word for word in polar if word[:_ROOT_CHARS] not in denied},
    )


def _names(text: str) -> set[str]:
    inside = (word for before, word in pairwise(text.split()) if word[0].isupper() and before[-1].isalpha())
    return {fold(word).strip(string.punctuation)[:_ROOT_CHARS] for word in inside}
