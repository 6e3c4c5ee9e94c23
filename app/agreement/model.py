"""The values that the readers pass around."""

from collections.abc import Hashable
from enum import Enum, auto
from typing import Any, Self

from msgspec import Struct

# Replies agree from here up, so that the default dissent threshold of 0.4 is the same line.
AGREEMENT_THRESHOLD = 0.6


class Agreement(Enum):
    SAME = "same"
    DIFFERENT = "different"
    UNSURE = "unsure"


class Wants(Enum):
    """The sort of answer that a question asks for, as far as its wording tells."""

    NUMBER = auto()
    DATE = auto()
    VERDICT = auto()
    MAYBE_VERDICT = auto()  # a question with no question word that we know
    PERSON = auto()
    PLACE = auto()
    NAME = auto()  # "which ...?"
    THING = auto()  # "what ...?"
    OUTPUT = auto()  # a program's value, in which case and spacing count
    PROSE = auto()
    UNKNOWN = auto()


SEEKS_NAME = (Wants.PERSON, Wants.PLACE, Wants.NAME)


class Question(Struct, frozen=True):
    """What the readers need to know about a question. Built once per turn."""

    text: str
    vote_on: str | None
    wants: Wants
    terms: frozenset[str]  # of the whole text: a reply that repeats them has said nothing yet
    asked: tuple[str, ...]  # the terms of the asking sentence alone, in order
    counted: tuple[str, ...]  # the terms right after "how many"
    numbers: frozenset[float]
    options: dict[str, str]  # by letter, for a multiple-choice question
    alternatives: frozenset[str]  # the terms offered in "tea or coffee?"
    grammar: frozenset[str]  # the words of its language that carry no content
    forms: tuple[str, ...]  # the marks that it asks an answer to carry, such as "\\boxed"
    wants_working: bool  # it says to go step by step
    ordered: bool  # the order of a list is part of the answer
    decimal_comma: bool  # written in a language where 1.000 is a thousand
    labels: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    schema: dict[str, Any] | None = None


class Field(Struct, frozen=True):
    """One field of a JSON reply that takes part in the vote."""

    value: Any
    key: str


class Claim(Struct, frozen=True):
    """The answer that a reply commits to. Each reader has a kind that knows how to compare itself."""

    short: str

    def compare(self, other: Self) -> float:
        """Similarity, from 0 to 1, to a claim of the same kind. Symmetric."""
        raise NotImplementedError


class Exact(Claim, frozen=True):
    """An answer with one canonical form: a letter, a verdict, a formula, a data structure, a program."""

    key: str

    def compare(self, other: Self) -> float:
        return float(self.key == other.key)


class Answer(Struct, frozen=True):
    """One reply, read once, ready to be compared with many others."""

    short: str
    found: bool = True  # False for a refusal, a loop, an echo of the question or a missing letter
    doubtful: bool = False  # the reply itself gives cause to distrust its answer
    off_format: bool = False  # broken JSON, or not in the form that the question spelt out
    long_form: bool = False  # long prose or code
    number: float | None = None
    confidence: float | None = None
    claim: Claim | None = None
    reply: str = ""
    specificity: float = 0
    unit: Hashable = None
    fields: dict[str, Field] | None = None
    lacks_vote_on: bool = False
