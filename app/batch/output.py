"""Writes the input's rows with their outcomes, and sums them up on the way."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from app.batch.checkpoint import Checkpoint
from app.batch.outcome import Outcome
from app.batch.task import Task
from app.errors import UserError
from app.tables import Table
from app.tables.read import JSON_LINES
from app.tables.write import write_table

_TURN_COLUMNS = ("dissent", "needs_review", "disputed_fields", "p_correct", "cost", "error", "turn_id")
_BLANK = Outcome(error="blank: The cells that the prompt uses are empty.")
_UNASKED = Outcome(error="not_asked: The run stopped before this row.")
_LAST_WRITTEN = "output"


@dataclass
class Summary:
    rows: int = 0
    answered: int = 0
    flagged: int = 0
    degraded: int = 0
    blank: int = 0
    unasked: int = 0
    failures: Counter[str] = field(default_factory=Counter)
    """By the code with which `error` starts."""
    disputed: Counter[str] = field(default_factory=Counter)
    pools: Counter[tuple[str, ...]] = field(default_factory=Counter)
    """Answered rows, by the workers that the model had when they were asked."""
    cost: float = 0.0
    unpriced: int = 0
    renamed: dict[str, str] = field(default_factory=dict)
    """The added columns whose own name was taken."""
    moved_to: Path | None = None

    def add(self, outcome: Outcome) -> None:
        self.rows += 1
        self.flagged += bool(outcome.needs_review)
        self.degraded += outcome.degraded
        self.disputed.update(outcome.disputed_fields)
        self.cost += outcome.cost or 0
        if outcome is _BLANK:
            self.blank += 1
        elif outcome is _UNASKED:
            self.unasked += 1
        elif outcome.error:
            self.failures[outcome.error.partition(":")[0]] += 1
        else:
            self.answered += 1
            self.unpriced += outcome.cost is None
            self.pools[tuple(outcome.workers)] += 1


def write_output(out: Path, table: Table, task: Task, checkpoint: Checkpoint) -> Summary:
    summary, columns = Summary(), list(table.columns)
    for name in (*(task.fields or ["answer"]), *_TURN_COLUMNS):
        free = name
        while free in columns:
            summary.renamed[name] = free = f"mesh_{free}"
        columns.append(free)
    has_lists = out.suffix.lower() in JSON_LINES

    def rows() -> Iterator[list[Any]]:
        for cells, has_question, saved in checkpoint.rows():
            outcome = saved or (_UNASKED if has_question else _BLANK)
            summary.add(outcome)
            disputed = outcome.disputed_fields if has_lists else ", ".join(outcome.disputed_fields) or None
            turn = (
                disputed if name == "disputed_fields" else getattr(outcome, name) for name in _TURN_COLUMNS
            )
            yield [*cells, *task.values(outcome.answer), *turn]

    try:
        summary.moved_to = _move_aside_if_edited(out, checkpoint)
        write_table(out, columns, rows(), source=table)
        checkpoint.set_note(_LAST_WRITTEN, _digest(out))
    except (OSError, UserError) as error:
        raise UserError(
            f"{error}. The answers are kept in {checkpoint.path}; run again to write them"
        ) from None
    return summary


def _move_aside_if_edited(out: Path, checkpoint: Checkpoint) -> Path | None:
    """A file that is not as the last run left it holds someone's work, such as corrected labels."""
    if not out.exists() or not out.stat().st_size or _digest(out) == checkpoint.note(_LAST_WRITTEN):
        return None
    names = (out.with_stem(f"{out.stem}.old{number}") for number in count(1))
    return out.rename(next(name for name in names if not name.exists()))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "blake2b").hexdigest()
