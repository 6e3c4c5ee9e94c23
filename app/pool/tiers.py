"""Which workers are small, which are big, and which one is the strong worker."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

Tier = Literal["big", "small"]

SMALL_BELOW_B = 10
RELATIVELY_SMALL_BELOW_B = 30
# A model that hides its size is most often a hosted frontier model, or that family's light version.
UNKNOWN_SIZE_B = 100
UNKNOWN_LIGHT_SIZE_B = 8
# Experts share their attention layers: Mixtral 8x7B has 47B parameters and 8x22B has 141B.
EXPERT_SHARE = 0.85
# A 3B model was measured to tell agreement from conflict. From 7B, more size is taken to add only delay.
SMALLEST_JUDGE_B, AMPLE_JUDGE_B = 3, 7

# No letter may touch the size, which rules out active parameters (A3B), "4bit" and versions (M2.5).
# Gemma's "E4B" is the exception: it is the only size that those names give.
_SIZE = re.compile(r"(?<![a-z\d.])(?:(\d{1,3})x|e)?(\d_\d|\d{1,4}(?:\.\d+)?)([mbt])(?![a-z\d])")
_LIGHT = re.compile(r"(?<![a-z])(?:mini|nano|tiny)(?![a-z])")
_BILLIONS = {"m": 0.001, "b": 1, "t": 1000}


class Candidate(Struct, frozen=True):
    """What is known of a worker before it is compared with the rest of its pool."""

    name: str
    params_b: float
    tier: Tier | None = None
    weight: float = 1.0
    price: float | None = None
    """Dollars for a million tokens in and a million out, if that is known."""


class Member(Struct, frozen=True):
    name: str
    params_b: float
    tier: Tier
    weight: float
    rank: int
    """0 for the strong worker, then by falling strength."""
    cheap: bool = False
    """A cascade asks it first: it is small beside the strong worker, or costs less."""

    @property
    def small(self) -> bool:
        return self.tier == "small"


class Lineup(Struct, frozen=True):
    members: tuple[Member, ...]
    has_gap: bool
    by_strength: tuple[Member, ...]

    @property
    def strong(self) -> Member | None:
        return next(iter(self.by_strength), None)


def stated_size(name: str) -> float | None:
    """The billions of parameters that a name such as `Qwen3-30B-A3B` states."""
    sizes = [
        round(
            float(number.replace("_", "."))
            * _BILLIONS[unit]
            * (int(experts) * EXPERT_SHARE if experts else 1),
            6,
        )
        for experts, number, unit in _SIZE.findall(name.lower())
        # "1M" in a name is a context length.
        if unit != "m" or float(number) > 10
    ]
    return max(sizes, default=None)


def assumed_size(name: str) -> float:
    return stated_size(name) or (UNKNOWN_LIGHT_SIZE_B if _LIGHT.search(name.lower()) else UNKNOWN_SIZE_B)


def line_up(candidates: Sequence[Candidate]) -> Lineup:
    largest = max((candidate.params_b for candidate in candidates), default=0)
    tiers = [candidate.tier or _tier(candidate.params_b, largest) for candidate in candidates]
    by_strength = sorted(range(len(candidates)), key=lambda i: (tiers[i] != "big", -candidates[i].params_b))
    ranks = {index: rank for rank, index in enumerate(by_strength)}
    has_gap = len(set(tiers)) == 2
    strong_price = candidates[by_strength[0]].price if candidates else None

    def member(index: int, known: Candidate) -> Member:
        # A strong worker of unknown price is a hosted one, so a free worker costs less.
        costs_less = known.price == 0 if strong_price is None else _below(known.price, strong_price)
        cheap = costs_less or (has_gap and tiers[index] == "small")
        return Member(known.name, known.params_b, tiers[index], known.weight, ranks[index], cheap)

    members = tuple(member(*each) for each in enumerate(candidates))
    return Lineup(members, has_gap, tuple(members[index] for index in by_strength))


def judges_among(members: Sequence[Member]) -> list[Member]:
    """Those fit to judge agreement, best first: the smallest of ample size, then the largest of the rest."""
    by_size = sorted(members, key=lambda member: member.params_b)
    ample = [member for member in by_size if member.params_b >= AMPLE_JUDGE_B]
    return ample + [m for m in reversed(by_size) if SMALLEST_JUDGE_B <= m.params_b < AMPLE_JUDGE_B]


def _below(price: float | None, limit: float) -> bool:
    return price is not None and price < limit


def _tier(params_b: float, largest_b: float) -> Tier:
    outclassed = params_b < RELATIVELY_SMALL_BELOW_B and params_b <= largest_b / 4
    return "small" if params_b < SMALL_BELOW_B or outclassed else "big"
