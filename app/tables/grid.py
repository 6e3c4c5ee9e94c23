"""Finds the table in a grid of cells, which may have a title above it and empty rows and columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from app.tables.table import Line, Table, TableError, has_columns, is_filled, no_such_column, text_of

# A guess at the most that a title, notes and export details take up above a header.
HEAD_LINES = 50


@dataclass(frozen=True)
class Header:
    line: int
    names: list[str]
    fits: bool
    """It has every column that is wanted."""

    @property
    def named(self) -> int:
        return sum(map(bool, self.names))


def find_header(lines: Iterator[Line], wanted: Sequence[str]) -> Header | None:
    """The line that names the wanted columns, or else the one that looks most like a header."""
    head = []
    for number, cells in islice(lines, HEAD_LINES):
        names = [text_of(cell).strip() for cell in cells]
        head.append(Header(number, names, has_columns(names, wanted)))
    widest = max((line.named for line in head), default=0)
    candidates, in_table = [], False
    for line in head:
        if line.named and not in_table:
            candidates.append(line)
        # What follows a line of full width is data until the next gap, even if a cell is a wanted name.
        in_table = line.named > 0 and (in_table or line.named == widest > 1)
    # A line with one cell is a title if a wider line will do. Of equals, `max` takes the first.
    if fitting := [line for line in candidates if line.fits and wanted]:
        return max(fitting, key=lambda line: line.named > 1)
    return max(candidates, key=lambda line: line.named * 2 > widest, default=None)


def table_below(
    header: Header | None, source: str, lines: Callable[[], Iterator[Line]], wanted: Sequence[str]
) -> Table:
    """Goes through the whole grid once, so that a fault in it is found before any row is used."""
    if header is None:
        raise TableError(f"{source} is empty")
    for column in wanted:
        if not has_columns(header.names, [column]):
            raise no_such_column(source, column, header.names)

    def rows() -> Iterator[Line]:
        return (line for line in lines() if line[0] > header.line and any(map(is_filled, line[1])))

    used, size = {at for at, name in enumerate(header.names) if name}, 0
    for _, cells in rows():
        size += 1
        used.update(at for at, cell in enumerate(cells) if at not in used and is_filled(cell))
    kept = sorted(used)

    def aligned() -> Iterator[Line]:
        for number, cells in rows():
            yield number, [cells[at] if at < len(cells) else None for at in kept]

    return Table(source, [header.names[at] if at < len(header.names) else "" for at in kept], size, aligned)
