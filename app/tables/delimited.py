"""CSV and TSV. The separator is the one that makes a header with the wanted columns."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from app.tables.grid import HEAD_LINES, Header, find_header, table_below
from app.tables.table import Line, Table, TableError, is_filled

# A file of one column has no separator, so its commas are text. No one types this character.
_NO_SEPARATOR = "\x1f"
_SEPARATORS = (_NO_SEPARATOR, ",", ";", "\t", "|")
# The csv module's own limit, 128 kB, is less than a long document in one cell.
_LONGEST_CELL = 2**26


@dataclass(frozen=True)
class _Reader:
    path: Path
    encoding: str
    separator: str
    strict: bool = False
    """A row with too many cells is an error, and so is an open quote, which would swallow later rows."""
    quoted: bool = True
    padded: bool = False
    """Each separator has a space after it."""
    header: Header | None = None

    def lines(self) -> Iterator[Line]:
        with self.path.open(encoding=self.encoding) as file:
            reader = csv.reader(
                file,
                delimiter=self.separator,
                strict=self.strict,
                skipinitialspace=self.padded,
                quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            )
            number = 1
            try:
                for cells in reader:
                    if self.strict:
                        self._check_width(number, cells)
                    yield number, cells
                    number = reader.line_num + 1
            except csv.Error as error:
                raise TableError(
                    f"{self.path}, line {number}: a quoted cell does not end where it should ({error}). "
                    'Put the whole cell in quotes, and write each quote inside it as ""'
                ) from None

    def _check_width(self, number: int, cells: list[str]) -> None:
        header = self.header
        if header and number > header.line and any(map(is_filled, cells[len(header.names) :])):
            raise TableError(
                f"{self.path}, line {number} has {len(cells)} cells, but the header has {len(header.names)}. "
                f"Put quotes around a cell that holds a {self.separator!r}"
            )


def read_delimited(path: Path, wanted: Sequence[str], encoding: str) -> Table:
    csv.field_size_limit(_LONGEST_CELL)
    readers = [_Reader(path, encoding, separator) for separator in _SEPARATORS]
    reader = max((replace(each, header=find_header(each.lines(), wanted)) for each in readers), key=_fit)
    reader = replace(reader, strict=True, padded=_is_padded(reader))
    try:
        return table_below(reader.header, str(path), reader.lines, wanted)
    except TableError:
        # Databases and scripts write TSV with no quoting, so that a quote is text and a line is a row.
        reader = replace(reader, quoted=False)
        if reader.separator != "\t" or len({len(cells) for _, cells in reader.lines() if cells}) > 1:
            raise
        return table_below(reader.header, str(path), reader.lines, wanted)


def _fit(reader: _Reader) -> tuple[bool, int]:
    if reader.header is None:
        return False, 0
    width = len(reader.header.names)
    if reader.header.fits:
        return True, width
    # The error will list the columns. They come from the separator, if any, that splits most lines alike.
    widths = [len(cells) for _, cells in islice(reader.lines(), HEAD_LINES) if cells]
    alike = widths.count(width)
    return False, alike if width > 1 and alike * 2 >= len(widths) else 0


def _is_padded(reader: _Reader) -> bool:
    header = reader.header
    cells = next(cells for number, cells in reader.lines() if number == header.line) if header else []
    return len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])
