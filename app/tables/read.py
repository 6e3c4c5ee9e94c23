"""Opens a file as a table, by its extension."""

import codecs
from collections.abc import Sequence
from pathlib import Path

from app.tables.delimited import read_delimited
from app.tables.json_lines import read_json_lines
from app.tables.table import Table, TableError

DELIMITED = (".csv", ".tsv", ".tab", ".txt")
JSON_LINES = (".jsonl", ".ndjson")
WORKBOOKS = (".xlsx", ".xlsm")
# Its "CSV UTF-8", its "Unicode Text", and a workbook, which is a zip file.
_EXCEL_STARTS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, b"PK\x03")


def read_table(
    path: Path, wanted: Sequence[str], *, sheet: str | None = None, encoding: str | None = None
) -> Table:
    """`wanted` names the columns that must be there. They show which line is the header, and which sheet.

    The whole file is checked before this returns. Raises `TableError`.
    """
    try:
        table = _read(path, wanted, sheet, _codec(encoding or "utf-8"))
        with path.open("rb") as file:
            table.is_from_excel = file.read(3).startswith(_EXCEL_STARTS)
        table.is_delimited = path.suffix.lower() in DELIMITED
    except OSError as error:
        raise TableError(f"cannot read {path}: {error.strerror or error}") from None
    except UnicodeError:
        raise TableError(
            f'{path} is not {encoding or "UTF-8"} text. Save it as "CSV UTF-8" or xlsx, or give --encoding: '
            "cp1252 for Excel's plain CSV in the Americas and Western Europe, utf-16 for its Unicode Text"
        ) from None
    for column in wanted:
        table.position(column)
    return table


def _read(path: Path, wanted: Sequence[str], sheet: str | None, encoding: str) -> Table:
    kind = path.suffix.lower()
    if kind in WORKBOOKS:
        from app.tables.workbook import read_workbook  # openpyxl takes 0.2 s to import

        return read_workbook(path, wanted, sheet)
    if sheet is not None:
        raise TableError(f"{path} has no sheets, since it is not an xlsx file")
    if kind in JSON_LINES:
        return read_json_lines(path, encoding)
    if kind in DELIMITED:
        return read_delimited(path, wanted, encoding)
    raise TableError(f"cannot read {path}: save it as .csv, .tsv, .xlsx or .jsonl")


def _codec(encoding: str) -> str:
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        raise TableError(f"there is no encoding {encoding!r}; try utf-8, utf-16 or cp1252") from None
    return "utf-8-sig" if name == "utf-8" else name
