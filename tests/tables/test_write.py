import csv
import datetime

import openpyxl
import pytest

from app.tables import TableError, read_table
from app.tables.write import check_writable, write_table

FORMULAS = ["=1+1", " =HYPERLINK(A1)", "+cmd|' /C calc'!A0", "-2+3", "@SUM(A1)", "\t=1"]


def test_text_that_a_spreadsheet_would_run_is_marked_as_text_in_csv(tmp_path):
    write_table(tmp_path / "out.csv", ["a"], [[text] for text in [*FORMULAS, "x;=1", "-5.5", -5, "a-b"]])
    _, *cells = (cell for (cell,) in csv.reader((tmp_path / "out.csv").open()))
    assert [cell[0] for cell in cells[:-4]] == ["'"] * len(FORMULAS)
    assert cells[-4:] == ["x;'=1", "-5.5", "-5", "a-b"]


def test_cells_from_a_csv_file_go_back_as_typed_and_those_from_json_do_not_become_formulas(tmp_path):
    for name, content, line in [
        ("in.csv", "\ufeffa\n@ann", "\ufeffa,b @ann,'=1"),
        ("in.jsonl", '{"a":"=1"}', "a,b '=1,'=1"),
    ]:
        (tmp_path / name).write_text(content)
        table = read_table(tmp_path / name, ["a"])
        write_table(tmp_path / "out.csv", ["a", "b"], ([*row.cells, "=1"] for row in table), source=table)
        assert (tmp_path / "out.csv").read_text().split() == line.split()


def test_a_workbook_keeps_text_as_text_and_other_cells_as_they_are(tmp_path):
    texts = [*FORMULAS, "#N/A", "007", "bell\x07"]
    row = [*texts, 7, 0.5, True, datetime.date(2026, 3, 1)]
    path = tmp_path / "out.xlsx"
    write_table(path, [f"c{n}" for n in range(len(row) + 2)], [[*row, 12345678901234567890, "x" * 40_000]])
    assert {cell.data_type for cell in openpyxl.load_workbook(path).active[2][: len(texts)]} == {"s"}
    ((*same, long_id, long_text),) = (each.cells for each in read_table(path, ["c0"]))
    assert (same, long_id) == (row, "12345678901234567890")
    assert "[cut to fit a cell" in long_text


def test_a_failure_leaves_the_old_file_whole(tmp_path):
    def rows():
        yield ["new"]
        raise OSError(28, "No space left on device")

    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(TableError, match="No space"):
        write_table(tmp_path / "out.csv", ["a"], rows())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "old")]


@pytest.mark.parametrize(
    ("name", "message"), [("a.pdf", "must end"), ("no/a.csv", "folder"), ("a.xlsx", "holds")]
)
def test_a_file_that_cannot_be_written_is_refused_beforehand(tmp_path, name, message):
    with pytest.raises(TableError, match=message):
        check_writable(tmp_path / name, 2_000_000)
