"""Prose: graded by the words that two replies share, unless they contradict each other."""

import math
import string
from typing import Self

from app.core.agreement.lexicon import NEGATIONS, OPPOSITES, STOP_WORDS
from app.core.agreement.model import AGREEMENT_THRESHOLD, Claim, Question
from app.core.agreement.spaceless import is_spaceless, spaceless_terms
from app.core.agreement.text import fold

LONG_PROSE_CHARS = 140  # more than one plain sentence; a guess
# The overlap (cosine of the sets of new word roots) at which two texts count as agreeing.
_AGREEING_OVERLAP = 0.4
_NEAR_COPY_OVERLAP = 0.75  # above it the texts differ in so little that every difference was meant; a guess
_SHORT_TEXT_ROOTS = 40  # about a paragraph, in which one contradiction is a large part of what is said
_OPENING_WORDS = 25  # about a sentence
_ROOT_CHARS = 5  # cutting words short is the usual stemmer where the language is unknown
_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_WIDE_PUNCTUATION = "—…«»¿¡。、「」『』《》・·।،"
_POLAR = frozenset(OPPOSITES)


class Prose(Claim, frozen=True):
    roots: frozenset[str]  # of the words that the question did not have
    affirmed: frozenset[str]  # roots of all words, but for the denied ones
    denied: frozenset[str]  # roots that only ever follow a negation
    polar: frozenset[str]  # words that have an opposite, which the text does not use too
    opposed: frozenset[str]  # their opposites
    figures: frozenset[str]
    names: frozenset[str]  # capitalised inside the first sentence or two
    opening: frozenset[str]  # affirmed roots of the first words
    long: bool

    def opens_with(self, terms: frozenset[str]) -> bool:
        """Whether the text starts by saying what a terse reply said."""
        return all(term[:_ROOT_CHARS] in self.opening for term in terms)

    def compare(self, other: Self) -> float:
        shared = len(self.roots & other.roots)
        overlap = shared / math.sqrt(len(self.roots) * len(other.roots)) if shared else 0.0
        if overlap < _AGREEING_OVERLAP:
            score = AGREEMENT_THRESHOLD * overlap / _AGREEING_OVERLAP
        else:
            score = 1 - (1 - AGREEMENT_THRESHOLD) * (1 - overlap) / (1 - _AGREEING_OVERLAP)
        is_short = min(len(self.roots), len(other.roots)) < _SHORT_TEXT_ROOTS
        if (is_short or overlap > _NEAR_COPY_OVERLAP) and self._contradicts(
            other, overlap > _NEAR_COPY_OVERLAP
        ):
            score /= 2
        return score if self.long or other.long else float(score >= AGREEMENT_THRESHOLD)

    def _contradicts(self, other: Self, near_copy: bool) -> bool:
        if self.denied & other.affirmed or other.denied & self.affirmed or self.opposed & other.polar:
            return True
        if self.figures - other.figures and other.figures - self.figures:
            return True
        swapped_name = self.names - other.affirmed and other.names - self.affirmed
        return bool(swapped_name) and (near_copy or self.names.isdisjoint(other.names))


def _split(text: str) -> list[str]:
    """Words, several times faster than a regular expression finds them."""
    if not text.isascii():
        for mark in _WIDE_PUNCTUATION:
            text = text.replace(mark, " ")
    return text.encode(errors="replace").translate(_PUNCTUATION).decode().split()


def read_prose(question: Question, text: str) -> Prose:
    said = _split(fold(text))
    if not text.isascii():
        said = [term for word in said for term in (spaceless_terms(word) if is_spaceless(word) else (word,))]
    vocabulary = set(said)
    content = vocabulary - STOP_WORDS - NEGATIONS
    roots = {word[:_ROOT_CHARS] for word in content}
    denied = _denied(said) if not NEGATIONS.isdisjoint(vocabulary) else frozenset()
    echo = {term[:_ROOT_CHARS] for term in question.terms}
    polar = {word for word in vocabulary & _POLAR if vocabulary.isdisjoint(OPPOSITES[word])}
    polar -= {word for word in polar if word[:_ROOT_CHARS] in denied}
    return Prose(
        short=text[:200],
        roots=frozenset(roots - echo),
        affirmed=frozenset(roots - denied),
        denied=denied,
        polar=frozenset(polar),
        opposed=frozenset().union(*(OPPOSITES[word] for word in polar)),
        figures=frozenset(filter(str.isdigit, content)) - question.terms,
        names=_names(text[:200]) & roots,
        opening=frozenset(word[:_ROOT_CHARS] for word in said[:_OPENING_WORDS]) - denied,
        long=len(text) >= LONG_PROSE_CHARS,
    )


def _denied(said: list[str]) -> frozenset[str]:
    after = []
    for at in [at for at, word in enumerate(said) if word in NEGATIONS]:
        after += [word for word in said[at + 1 : at + 5] if word not in STOP_WORDS and word not in NEGATIONS][
            :1
        ]
    denied = set(after) - {"only"}
    if len(denied) > 20:  # keeps the counting below linear
        return frozenset(word[:_ROOT_CHARS] for word in denied)
    return frozenset(word[:_ROOT_CHARS] for word in denied if said.count(word) == after.count(word))


def _names(text: str) -> frozenset[str]:
    said = text.split()
    inside = (
        word for before, word in zip(said, said[1:], strict=False) if word.istitle() and before[-1].isalpha()
    )
    return frozenset(fold(word).strip(string.punctuation)[:_ROOT_CHARS] for word in inside)
