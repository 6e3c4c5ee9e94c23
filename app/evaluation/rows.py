"""Makes questions of a table's rows: the prompt is filled from a row, and its gold cells are the answer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from app.batch.task import Task
from app.evaluation.records import EvalError, Item
from app.tables import Row, Table, read_table

_GOLD = "gold"


def read_rows(
    path: Path, task: Task, golds: Sequence[str], sheet: str | None, encoding: str | None
) -> tuple[list[Item], int]:
    """The questions, and how many rows were left out for want of a right answer. A row's id is its line."""
    wanted = [*task.prompt.columns, *(gold.rpartition("=")[2] for gold in golds)]
    table = read_table(path, wanted, sheet=sheet, encoding=encoding)
    columns = _gold_columns(table, task, golds)
    rows = [row for row in table if not task.prompt.is_blank(row)]
    items = [
        Item(row.line, messages=task.messages(row), params=task.params, gold=gold)
        for row in rows
        if (gold := _gold(row, columns))
    ]
    return items, len(rows) - len(items)


def _gold_columns(table: Table, task: Task, golds: Sequence[str]) -> dict[str, str]:
    """The column for each field, or under "" the one that holds the whole answer."""
    if not golds:
        golds = [field for field in task.fields if table.has(field) and not table.has(_GOLD)] or [_GOLD]
    if golds == [_GOLD] and not table.has(_GOLD):
        listed = ", ".join(map(repr, table.columns))
        raise EvalError(f"{table.source} has no column {_GOLD!r}; give --gold one of its columns: {listed}")
    columns = {}
    for gold in golds:
        field, _, column = gold.rpartition("=")
        if field and task.fields and field not in task.fields:
            raise EvalError(f"--gold {gold}: the schema's fields are {', '.join(task.fields)}")
        is_named_as_field = column in task.fields or len(golds) > 1
        columns[field or column * is_named_as_field] = column
    return columns


def _gold(row: Row, columns: dict[str, str]) -> Any:
    cells = {field: text for field, column in columns.items() if (text := row.text(column))}
    return cells.get("", cells)
