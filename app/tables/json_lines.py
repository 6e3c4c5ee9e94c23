"""JSON Lines. The columns are the keys of all its objects, in the order in which they first appear."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from app.tables.table import Line, Table, TableError

# Python writes a missing number as NaN, which is not JSON.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)


def read_json_lines(path: Path, encoding: str) -> Table:
    keys: dict[str, None] = {}
    size = 0
    for _, record in _records(path, encoding):
        keys |= dict.fromkeys(record)
        size += 1
    if not keys:
        raise TableError(f"{path} is empty")

    def lines() -> Iterator[Line]:
        return ((number, [record.get(key) for key in keys]) for number, record in _records(path, encoding))

    return Table(str(path), list(keys), size, lines)


def _records(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    with path.open(encoding=encoding) as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                record = _DECODER.decode(line)
                if not isinstance(record, dict):
                    raise ValueError("not an object")
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", error)
                raise TableError(
                    f"{path}, line {number}: each line must be one whole JSON object ({cause})"
                ) from None
            yield number, record
