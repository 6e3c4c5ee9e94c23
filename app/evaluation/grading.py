"""Whether a reply gives the gold answer, as a whole and field by field."""

import contextlib
import json
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct

from app.agreement import (
    Agreement,
    Answer,
    Field,
    compare,
    compare_fields,
    likeness,
    read_answer,
    read_conversation,
)
from app.chat.reply import Reply
from app.decision.vote import LIKELY, Examiner, Vote
from app.evaluation.records import EvalError, Function, Item, call_of, pair_key
from app.tables import text_of

_WORST_FIRST = (Agreement.DIFFERENT, Agreement.UNSURE, Agreement.SAME)
_BOOLEANS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)


class Grade(Struct, frozen=True):
    right: bool
    guessed: bool = False
    """Neither a rule nor the judge could tell, so `right` is the rules' best guess."""
    fields: dict[str, bool] = {}
    """For each field of a gold record."""


class _Truth(Struct, frozen=True):
    answer: Answer
    fields: dict[str, Field]
    """All but commentary, whether or not they take part in the vote."""


class Gold:
    """The right answers to one question."""

    def __init__(self, item: Item, vote_on: tuple[str, ...], examiner: Examiner) -> None:
        self._item, self._vote_on, self._examiner = item, vote_on, examiner
        self._golds = item.gold if isinstance(item.gold, list) else [] if item.gold is None else [item.gold]
        self._is_calls = "tools" in item.body and all(isinstance(gold, dict) for gold in self._golds)

    @cached_property
    def _truths(self) -> list[_Truth]:
        return [] if self._is_calls else [self._read(text_of(gold)) for gold in self._golds]

    @property
    def has_fields(self) -> bool:
        return any(truth.fields for truth in self._truths)

    def _read(self, text: str) -> _Truth:
        is_record = text.lstrip().startswith("{")
        if len(self._vote_on) == 1 and not is_record:
            text, is_record = text_of({self._vote_on[0]: text}), True
        answer = read_answer(self._examiner.question, text)
        return _Truth(answer, _fields_in(text, ()) if is_record else {})

    def grade(self, vote: Vote | None) -> Grade:
        """None stands for no usable reply."""
        if vote and self._is_calls:
            return Grade(self._is_right_call(vote) if self._golds else not vote.reply.calls)
        if vote is None or vote.answer is None:
            return Grade(False, fields={path: False for truth in self._truths[:1] for path in truth.fields})
        grades = (self._grade(truth, vote.answer) for truth in self._truths)
        return max(
            grades, key=lambda grade: (grade.right, grade.right != grade.guessed), default=Grade(False)
        )

    def unsure_against(self, answer: Answer) -> list[Answer]:
        """The gold answers that only a judge could compare with this one, unless another is its match."""
        by_rules = [self._by_rules(truth, answer)[0] for truth in self._truths]
        unsure = (
            t.answer for t, each in zip(self._truths, by_rules, strict=True) if each is Agreement.UNSURE
        )
        return [] if Agreement.SAME in by_rules else list(unsure)

    def _grade(self, truth: _Truth, answer: Answer) -> Grade:
        agreement, fields = self._by_rules(truth, answer)
        verdict = self._item.verdicts.get(pair_key(truth.answer.reply, answer.reply))
        if agreement is Agreement.UNSURE and verdict:
            agreement = verdict.agreement
        guessed = agreement is Agreement.UNSURE
        right = likeness(truth.answer, answer) >= LIKELY if guessed else agreement is Agreement.SAME
        settled = {
            path: each is Agreement.SAME for path, each in fields.items() if each is not Agreement.UNSURE
        }
        return Grade(right, guessed, dict.fromkeys(truth.fields, right) | settled)

    def _by_rules(self, truth: _Truth, answer: Answer) -> tuple[Agreement, dict[str, Agreement]]:
        """A record is right if it has each gold field's value, or with `vote_on` each that votes."""
        if not truth.fields or answer.fields is None:
            return compare(truth.answer, answer), {}
        given = answer.fields
        if not truth.fields.keys() <= given.keys():
            given = _fields_in(answer.reply, tuple(truth.fields))
        fields = {path: _compare_field(gold, given.get(path)) for path, gold in truth.fields.items()}
        voting = [each for path, each in fields.items() if path in (truth.answer.fields or ())]
        return min(voting or fields.values(), key=_WORST_FIRST.index), fields

    def _is_right_call(self, vote: Vote) -> bool:
        try:
            calls = tuple(map(call_of, msgspec.convert(self._golds, list[Function])))
        except ValueError:
            form = '[{"name": ..., "arguments": {...}}]'
            problem = f"give the gold calls as {form}, or give each output's `correct`"
            raise EvalError(f"question {self._item.id!r}: {problem}") from None
        gold = self._examiner.examine(Reply(calls=calls))
        if not isinstance(gold, Vote):
            raise EvalError(f"question {self._item.id!r}: the gold calls do not fit the question's tools")
        return vote.key == gold.key


def _fields_in(text: str, paths: tuple[str, ...]) -> dict[str, Field]:
    return read_answer(read_conversation([], vote_on=paths), text).fields or {}


def _compare_field(gold: Field, given: Field | None) -> Agreement:
    """Not to the letter, even for an enum, since a person typed the gold value."""
    if given is None:
        return Agreement.DIFFERENT
    return compare_fields(Field(_typed_like(given.value, gold.value)), Field(given.value))


def _typed_like(given: Any, gold: Any) -> Any:
    """A table's cell is text, even where it stands for a boolean, a number or a list."""
    if isinstance(gold, str) and not isinstance(given, str):
        if isinstance(given, bool):
            return _BOOLEANS.get(gold.lower(), gold)
        with contextlib.suppress(ValueError):
            return json.loads(gold)
    return gold
