"""A table, whatever kind of file it came from."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from app.config.explain import nearest
from app.errors import UserError

Line = tuple[int, list[Any]]
"""The number of a line, or of a sheet's row, as an editor shows it, and its cells."""


class TableError(UserError):
    """A file cannot be read or written. The message names the file, the line and the fix."""


def text_of(cell: Any) -> str:
    """A cell as a person would type it. Only xlsx and JSON Lines files have cells that are not text."""
    if isinstance(cell, str):
        return cell
    if cell is None:
        return ""
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, ensure_ascii=False)
    return str(cell)


def is_filled(cell: Any) -> bool:
    return cell is not None and not (isinstance(cell, str) and not cell.strip())


def folded(name: str) -> str:
    """`Ticket Text`, `ticket_text` and `ticketText` name the same column."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def has_columns(names: Iterable[str], wanted: Iterable[str]) -> bool:
    return set(map(folded, wanted)) <= set(map(folded, names))


def unused_name(name: str, taken: Iterable[str]) -> str:
    used, number, candidate = set(taken), 1, name
    while candidate in used:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: list[Any]
    """One for each of the table's columns."""
    position: Callable[[str], int]

    def __getitem__(self, column: str) -> Any:
        return self.cells[self.position(column)]

    def text(self, column: str) -> str:
        return text_of(self[column]).strip()


class Table:
    """Each pass over it reads the file again, so memory does not grow with the rows."""

    is_delimited = False
    is_from_excel = False

    def __init__(
        self, source: str, names: Sequence[str], size: int, lines: Callable[[], Iterator[Line]]
    ) -> None:
        self.source = source
        """The file, and for a workbook the sheet, as messages name them."""
        self.columns: list[str] = []
        """As in the file, except that a blank or repeated name is numbered."""
        for number, name in enumerate(names, 1):
            self.columns.append(unused_name(name or f"column_{number}", self.columns))
        self._names, self._size, self._lines = names, size, lines
        self.position = cache(self._find)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Row]:
        return (Row(number, cells, self.position) for number, cells in self._lines())

    def has(self, column: str) -> bool:
        return has_columns(self.columns, [column])

    def _find(self, column: str) -> int:
        found = [at for at, name in enumerate(self._names) if name == column] or [
            at for at, name in enumerate(self.columns) if folded(name) == folded(column)
        ]
        if len(found) > 1:
            raise TableError(f"{self.source} has {len(found)} columns named {column!r}; rename all but one")
        if not found:
            raise no_such_column(self.source, column, self.columns)
        return found[0]


def no_such_column(source: str, column: str, names: Sequence[str]) -> TableError:
    listed = ", ".join(repr(name[:60]) for name in names if name)
    return TableError(f"{source} has no column {column!r}. Its columns are {listed}{nearest(column, names)}")
