"""xlsx files. The sheet is the first that has the wanted columns."""

import contextlib
import datetime
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from app.tables.grid import find_header, table_below
from app.tables.table import Line, Table, TableError

_ZERO_PADDED = re.compile("00+")


def read_workbook(path: Path, wanted: Sequence[str], sheet: str | None) -> Table:
    with _opened(path) as book:
        if sheet is not None and sheet not in book.sheetnames:
            raise TableError(f"{path} has no sheet {sheet!r}. Its sheets are {', '.join(book.sheetnames)}")
        headers = {
            each.title: find_header(_lines_of(each), wanted)
            for each in book.worksheets
            if each.title == sheet or (sheet is None and each.sheet_state == "visible")
        }
    # Where no sheet fits, the error lists the columns of the widest, which is the likeliest to be meant.
    name = next((name for name, header in headers.items() if header and header.fits), None) or max(
        headers, key=lambda name: header.named if (header := headers[name]) else 0, default=""
    )
    return table_below(headers.get(name), f"{path}, sheet {name!r}", partial(_lines, path, name), wanted)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    # It warns of styles and extensions that it would not save again, and nothing is saved here.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        with contextlib.closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            yield book
    except (zipfile.BadZipFile, zlib.error, LookupError, ValueError, TypeError, SyntaxError) as error:
        raise TableError(
            f"{path} cannot be read as a workbook ({error}); save it again as xlsx, with no password"
        ) from None


def _lines(path: Path, name: str) -> Iterator[Line]:
    with _opened(path) as book:
        yield from _lines_of(book[name])


def _lines_of(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs state too small a size, and the rest would go unread
    return enumerate(([_value(cell) for cell in row] for row in sheet.iter_rows()), 1)


def _value(cell: Any) -> Any:
    match cell.value:
        case str(text):
            return unescape(text).replace("\r\n", "\n")
        case int(number) if _ZERO_PADDED.fullmatch(cell.number_format):
            return str(number).zfill(len(cell.number_format))  # an id or a postcode, shown as 007
        case datetime.datetime() as moment if moment.time() == datetime.time():
            return moment.date()
    return cell.value
