"""Compares JSON values, and records field by field."""

from collections.abc import Iterable
from typing import Any, Self

import msgspec

from app.agreement.fields import is_commentary, is_free_text, may_be_commentary
from app.agreement.model import DIFFERENT, SAME, UNSURE, Agreement, Claim, Field
from app.agreement.phrases import are_distinct
from app.agreement.quantities import Quantity
from app.agreement.text import clean
from app.agreement.tokens import Token, fold, tokenise

_MAX_VALUE_CHARS = 200  # longer text is the same only to the letter
_MAX_ITEMS = 200  # and so is a longer list


class Record(Claim, frozen=True):
    fields: dict[str, Field]

    def compare(self, other: Self) -> Agreement:
        verdicts = {path: self.compare_at(path, other) for path in self.fields | other.fields}
        differing = [path for path, verdict in verdicts.items() if verdict is DIFFERENT]
        # 2 with the unit "kg" may be 2000 with the unit "g".
        is_converted = len(differing) == 2 and any(path.endswith("unit") for path in differing)
        return UNSURE if is_converted else _all_of(verdicts.values())

    def compare_at(self, path: str, other: Self) -> Agreement:
        mine, theirs = self.fields.get(path), other.fields.get(path)
        if mine and theirs:
            return compare_fields(mine, theirs)
        # With no field in common, the two may only name things differently.
        is_null = (mine or theirs or Field(None)).value is None
        is_vague = is_null or may_be_commentary(path) or self.fields.keys().isdisjoint(other.fields)
        return UNSURE if is_vague else DIFFERENT


def compare_fields(a: Field, b: Field) -> Agreement:
    if a.is_exact or b.is_exact:
        verdict = _compare(a.value, b.value) if isinstance(a.value, list) else DIFFERENT
        return SAME if _is_identical(a.value, b.value) else UNSURE if verdict is SAME else verdict
    return _compare(a.value, b.value)


def _is_identical(a: Any, b: Any) -> bool:
    # To Python, True equals 1.
    return bool(a == b) and msgspec.json.encode(a, order="sorted") == msgspec.json.encode(b, order="sorted")


def _all_of(verdicts: Iterable[Agreement]) -> Agreement:
    found = set(verdicts)
    return DIFFERENT if DIFFERENT in found else UNSURE if UNSURE in found else SAME


def _compare(a: Any, b: Any) -> Agreement:
    if _is_identical(a, b):
        return SAME
    if isinstance(a, dict) and isinstance(b, dict):
        mine, theirs = (
            Record("", {name: Field(value) for name, value in side.items() if not is_commentary(name, value)})
            for side in (a, b)
        )
        return mine.compare(theirs) if mine.fields or theirs.fields else UNSURE
    if isinstance(a, list) and isinstance(b, list):
        return _compare_lists(a, b)
    if isinstance(a, str) or isinstance(b, str):
        return _compare_texts(*(value if isinstance(value, str) else show_json(value) for value in (a, b)))
    return SAME if a == b and isinstance(a, bool) == isinstance(b, bool) else DIFFERENT


def _compare_lists(a: list[Any], b: list[Any]) -> Agreement:
    if max(len(a), len(b)) > _MAX_ITEMS:
        return UNSURE
    verdict = _all_of(map(_compare, a, b)) if len(a) == len(b) else DIFFERENT
    if verdict is not DIFFERENT or not (a and b):
        return verdict
    # The order of numbers is likely the answer. That of tags or people may not be.
    is_reordered = not isinstance(a[0], int | float) and sorted(map(show_json, a)) == sorted(
        map(show_json, b)
    )
    return (
        UNSURE
        if is_reordered or any(isinstance(item, str) and is_free_text(item) for item in a + b)
        else verdict
    )


def _compare_texts(a: str, b: str) -> Agreement:
    if a == b or (len(a) == 1 and a.lower() == b.lower()):  # a grade or a letter
        return SAME
    if max(len(a), len(b)) > _MAX_VALUE_CHARS or "\n" in a + b:  # in code, indentation counts
        return UNSURE
    mine, theirs = (_tokens(text) for text in (a, b))
    if list(map(type, mine)) == list(map(type, theirs)) and _words(mine) == _words(theirs) and mine:
        pairs = zip(mine, theirs, strict=True)
        return _all_of(
            _compare_numbers(x, y) for x, y in pairs if isinstance(x, Quantity) and isinstance(y, Quantity)
        )
    if " " not in a + b and a.lower() != b.lower():
        return DIFFERENT  # two codes, ids or labels
    has_numbers = len(_words(mine + theirs)) < len(mine + theirs)
    is_code = not (is_free_text(a) or is_free_text(b) or has_numbers)
    return DIFFERENT if is_code and are_distinct(_words(mine), _words(theirs)) else UNSURE


def _compare_numbers(a: Quantity, b: Quantity) -> Agreement:
    verdict = a.compare(b)
    # As text, "3.10" may be a version.
    return (
        UNSURE
        if verdict is SAME and not a.unit and 0 < min(a.decimals, b.decimals) < max(a.decimals, b.decimals)
        else verdict
    )


def _tokens(text: str) -> list[Token]:
    return tokenise(clean(text).strip().removesuffix("."), "en")


def _words(tokens: list[Token]) -> list[str]:
    return [fold(token) for token in tokens if isinstance(token, str)]


def show_json(value: Any) -> str:
    return msgspec.json.encode(value, order="sorted").decode()
