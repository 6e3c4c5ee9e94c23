import csv
import datetime
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.tables import TableError, Template, read_table

ROWS = [["007", "Late, again; why?"], ["008", 'She said "no"\ntwice, café']]
CLEAN = 'id,text\n007,"Late, again; why?"\n008,"She said ""no""\ntwice, café"\n'
SEMICOLONS = 'id;text\n007;"Late, again; why?"\n008;"She said ""no""\ntwice, café"\n'
SAVED = {
    "clean": CLEAN,
    "byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "semicolons": SEMICOLONS,
    "separator line": "sep=;\n" + SEMICOLONS,
    "tabs": 'id\ttext\n007\tLate, again; why?\n008\t"She said ""no""\ntwice, café"\n',
    "title": "Tickets, March, all teams\n\n" + SEMICOLONS,
    "title that is a column's name": "Text,\n" + CLEAN,
    "export details": "Exported,2026-03-01\nBy,support\n,\n" + CLEAN,
    "empty rows": CLEAN.replace("008", ",\n\n  \n008") + ",\n,\n",
    "spaces after commas": CLEAN.replace("id,", "id, ").replace(',"', ', "'),
    "empty columns": ',id,text,\n,007,"Late, again; why?",\n,008,"She said ""no""\ntwice, café",\n',
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="in.csv", wanted=("text",), **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, wanted, **options)

    return read


def cells(table):
    return [row.cells for row in table]


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if "Data" in book:
        book["Data"]["B5"].number_format = "000"
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_it_was_really_saved_reads_as_a_clean_one(read, form):
    table = read(SAVED[form])
    assert (table.columns, cells(table), len(table)) == (["id", "text"], ROWS, 2)


def test_another_encoding_is_named_and_never_guessed(read):
    with pytest.raises(TableError, match="--encoding"):
        read(CLEAN.encode("cp1252"))
    for encoding in ("cp1252", "utf-16"):
        assert cells(read(CLEAN.encode(encoding), encoding=encoding)) == ROWS


def test_commas_in_a_file_of_one_column_are_text(read):
    assert cells(read('Notes\n\ntext\nLate, again\n"One; two"\n')) == [["Late, again"], ["One; two"]]


def test_quotes_are_text_in_a_tsv_with_no_quoting(read):
    assert cells(read('id\ttext\n1\t"No" she said\n2\t"open\n', "in.tsv")) == [
        ["1", '"No" she said'],
        ["2", '"open'],
    ]


def test_blank_and_repeated_names_keep_their_cells(read):
    table = read(",note,text,note\n0,a,b,c\n1,d\n")
    assert table.columns == ["column_1", "note", "text", "note_2"]
    assert cells(table) == [["0", "a", "b", "c"], ["1", "d", None, None]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("in.csv", "Title\nid;txt\n1;text\n", "no column 'text'. Its columns are 'id', 'txt'; did you mean"),
        ("in.csv", 'May;;\n\nid;body;sum\n7;"a\nb, c";1,50\n;;\n8;d;2\n', "columns are 'id', 'body', 'sum'"),
        ("in.csv", "body\nLate, again\nWet\n", "columns are 'body'"),
        ("in.csv", "text,text\na,b\n", "2 columns named 'text'"),
        ("in.csv", 'id,text\n1,"a\nb"\n2,Late, again\n', "line 4 has 3 cells, but the header has 2"),
        ("in.csv", 'id,text\n1,"open\n2,b\n', "line 2: a quoted cell does not end"),
        ("in.csv", "\n\n", "is empty"),
        ("in.jsonl", '{"text": "a"}\n[1]\n', "line 2: each line must be one whole JSON object"),
        ("in.jsonl", '{"body": "a"}\n', "Its columns are 'body'"),
        ("in.xlsx", "id,text\n", "cannot be read as a workbook"),
        ("in.xls", "", "save it as .csv"),
    ],
)
def test_what_is_ambiguous_or_broken_gets_a_message_that_names_the_cause(read, name, content, message):
    with pytest.raises(TableError, match=message):
        read(content, name)


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns_and_as_it_is_shown(read):
    day = datetime.date(2026, 3, 1)
    data = [["Tickets"], [], [None, "Id", "Text", "Day"], [None, "001", "a_x000D_\nb", day], [None, 7, 2.5]]
    saved = workbook(Notes=[["Read me"]], Data=data, More=[["text"], ["other"]])
    table = read(saved, "in.xlsx")
    assert (table.columns, cells(table)) == (
        ["Id", "Text", "Day"],
        [["001", "a\nb", day], ["007", 2.5, None]],
    )
    assert cells(read(saved, "in.xlsx", sheet="More")) == [["other"]]
    with pytest.raises(TableError, match=r"sheet 'Data' has no column 'body'. Its columns are 'Id'"):
        read(saved, "in.xlsx", ["body"])


def test_json_lines_has_the_keys_of_every_line(read):
    table = read('\ufeff{"text": "a\u2028b", "n": NaN}\r\n\n{"tags": ["x"], "text": 5}', "in.jsonl")
    assert (table.columns, cells(table)) == (
        ["text", "n", "tags"],
        [["a\u2028b", None, None], [5, None, ["x"]]],
    )
    assert [row.line for row in table] == [1, 3]


@given(
    st.lists(st.lists(st.text(' ,;|\t"\nab0'), min_size=2, max_size=2), max_size=5), st.sampled_from(",;\t|")
)
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([["id", "text"], *rows])
    assert cells(read_table(path, ["text"])) == [row for row in rows if "".join(row).strip()]


@pytest.mark.parametrize(
    ("prompt", "filled"),
    [
        ("{id}: {ticket_text} ({ Ticket Text })", "007: a {id} (a {id})"),
        ('{id} as {"a": {"b": 1}} or {}', '007 as {"a": {"b": 1}} or {}'),
        ('{{id}} {{{id}}} {{"a": 1}}', '{id} {007} {"a": 1}'),
    ],
)
def test_a_prompt_is_filled_from_a_row(read, prompt, filled):
    template = Template(prompt)
    (row,) = read("ID ,Ticket Text\n007, a {id} \n", wanted=template.columns)
    assert template.fill(row) == filled


def test_a_prompt_must_name_a_column():
    with pytest.raises(TableError, match="names no column"):
        Template("Classify {{text}}")
