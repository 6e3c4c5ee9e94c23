"""Writes rows in the format of a file's extension. Text stays text: no spreadsheet takes it for a formula."""

import csv
import datetime
import json
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from app.tables.read import JSON_LINES
from app.tables.table import Table, TableError, text_of

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
# Where a formula could start: a spreadsheet may split a line at semicolons or tabs, whatever the separator.
_FORMULA = re.compile(r"^(?=\s*[=+@-])|(?<=;)(?=[=+@-])|(?<=\t)(?==)")
_NUMBER = re.compile(r"[+-]\d[\d.,]*(?:[eE][+-]?\d+)?%?")
# Excel's limits: the rows of a sheet, the characters of a cell, and the digits of a number.
_SHEET_ROWS, _CELL_CHARS, _EXACT_DIGITS = 2**20, 32_767, 15
_CUT = " [cut to fit a cell; .csv and .jsonl hold any length]"
# What XML cannot hold is written as _x0007_, so text that looks like that is escaped as well.
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def check_writable(path: Path, rows: int) -> None:
    """To be called before the work whose results would have nowhere to go. Raises `TableError`."""
    kind = path.suffix.lower()
    if kind not in (*_SEPARATORS, *JSON_LINES, ".xlsx"):
        raise TableError(f"cannot write {path}: its name must end in .csv, .tsv, .xlsx or .jsonl")
    if path.is_dir() or not path.parent.is_dir():
        raise TableError(f"cannot write {path}: it must be a file in a folder that exists")
    if kind == ".xlsx" and rows >= _SHEET_ROWS:
        raise TableError(f"cannot write {path}: a sheet holds {_SHEET_ROWS - 1:,} rows; use .csv or .jsonl")


def write_table(
    path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]], *, source: Table | None = None
) -> None:
    """Replaces the file in one step, so that a failure leaves the old one whole. Raises `TableError`.

    `source` is the table whose cells each row starts with, if there is one.
    """
    kind, draft = path.suffix.lower(), path.with_name(f".{path.name}.part")
    try:
        if kind == ".xlsx":
            _write_workbook(draft, columns, rows)
        elif kind in JSON_LINES:
            _write_json_lines(draft, columns, rows)
        else:
            _write_delimited(draft, _SEPARATORS[kind], chain([columns], rows), source)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    except OSError as error:
        raise TableError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        draft.unlink(missing_ok=True)


def _write_delimited(path: Path, separator: str, rows: Iterable[Sequence[Any]], source: Table | None) -> None:
    # Cells that came from a CSV file go back exactly as they were typed, "+44" and "@name" included.
    kept = len(source.columns) if source is not None and source.is_delimited else 0
    # Excel needs a byte order mark to read UTF-8, and many other programs take it for text.
    encoding = "utf-8-sig" if source is not None and source.is_from_excel else "utf-8"
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        lines = ([*map(text_of, row[:kept]), *map(_inert, row[kept:])] for row in rows)
        csv.writer(file, delimiter=separator).writerows(lines)


def _inert(cell: Any) -> str:
    """CSV has no types, so an apostrophe goes before what a spreadsheet would run."""
    text = text_of(cell)
    return text if _NUMBER.fullmatch(text) else _FORMULA.sub("'", text)


def _write_json_lines(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    # Half of a surrogate pair has no UTF-8, and the backslash form is its JSON escape.
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.writelines(encode(dict(zip(columns, row, strict=True))) + "\n" for row in rows)


def _write_workbook(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from openpyxl import Workbook  # it takes 0.2 s to import
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Rows")
    sheet.freeze_panes = "A2"

    def as_cell(value: Any) -> Any:
        if value is None or _is_native(value):
            return value
        text = _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text_of(value))
        if len(text) > _CELL_CHARS:
            text = text[: _CELL_CHARS - len(_CUT)] + _CUT
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # openpyxl takes "=..." for a formula, and "#N/A" for an error
        return cell

    try:
        for row in chain([columns], rows):
            sheet.append(list(map(as_cell, row)))
    finally:
        book.save(path)  # which alone removes openpyxl's temporary file


def _is_native(value: Any) -> bool:
    if isinstance(value, int):
        return len(str(value)) <= _EXACT_DIGITS
    return isinstance(value, float | datetime.date | datetime.time | datetime.timedelta)
