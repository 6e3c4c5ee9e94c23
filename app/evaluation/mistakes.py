"""The questions that the mesh got wrong, as a table for a person to read."""

from collections.abc import Iterator
from typing import Any

from app.chat.history import question_of
from app.decision.fields import merged_text
from app.evaluation.replay import Played

COLUMNS = (
    "set",
    "pool",
    "id",
    "question",
    "gold",
    "answer",
    "wrong_fields",
    "dissent",
    "winner",
    "right_models",
)
# An xlsx cell holds 32,767 characters.
_LONGEST_CELL = 30_000


def rows(name: str, kind: str, turns: list[Played]) -> Iterator[list[Any]]:
    for turn in turns:
        if not turn.correct:
            item = turn.script.item
            yield [
                name,
                kind,
                item.id,
                question_of(item.request().messages)[-_LONGEST_CELL:],
                item.gold,
                _answer(turn)[-_LONGEST_CELL:],
                ", ".join(path for path, right in turn.grade.fields.items() if not right),
                turn.dissent,
                turn.ship.voter.worker.name if turn.ship else None,
                ", ".join(turn.label.right),
            ]


def _answer(turn: Played) -> str:
    if (ship := turn.ship) is None:
        return ""
    if ship.mean is not None:
        return f"{ship.mean:.12g}"
    calls = "\n".join(f"{call.name}({call.arguments})" for call in ship.voter.reply.calls)
    return calls or (merged_text(ship) if ship.merged else ship.voter.reply.text)
