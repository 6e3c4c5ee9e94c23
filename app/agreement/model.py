"""The values that the readers pass around."""

from enum import Enum, IntEnum, auto
from typing import Any, Self

from msgspec import Struct


class Agreement(Enum):
    SAME = "same"
    DIFFERENT = "different"
    UNSURE = "unsure"


SAME, DIFFERENT, UNSURE = Agreement


class Claim(Struct, frozen=True):
    """The answer that a reply commits to. Each reader has a kind that knows how to compare itself."""

    short: str

    def compare(self, other: Self) -> Agreement:
        """With a claim of the same kind. Symmetric."""
        return UNSURE


class NoAnswer(Claim, frozen=True):
    """A refusal, a loop or an echo of the question."""


class Choice(Claim, frozen=True):
    """A pick from a closed set: a lettered option, a label, or yes or no."""

    among: tuple[str, ...]

    def compare(self, other: Self) -> Agreement:
        if self.among != other.among:
            return UNSURE
        return SAME if self.short == other.short else DIFFERENT


class Footing(IntEnum):
    """How much of a reply its claim accounts for, which limits what a rule may conclude from the claim."""

    WHOLE = auto()  # the reply says nothing else, but for working that leads up to the claim
    REASONED = auto()  # it gives the label or name that was asked for, and the rest is only about that
    EXPLAINED = auto()  # it goes on with no sign of a condition, so it agrees with the bare claim
    QUALIFIED = auto()  # what follows may limit the claim, so only a difference is certain
    GUESSED = auto()  # the claim may not be the answer at all, so nothing is certain


class Reading(Struct, frozen=True):
    claim: Claim
    footing: Footing = Footing.WHOLE

    def at_best(self, *footings: Footing) -> "Reading":
        """The same claim, on the weakest of these footings and its own."""
        return Reading(self.claim, max(self.footing, *footings))


UNREAD = Reading(Claim(""), Footing.GUESSED)


class Field(Struct, frozen=True):
    """One field of a JSON reply that takes part in the vote."""

    value: Any
    is_exact: bool = False  # the schema gives it a fixed set of values
