import json

import pytest

from app.cli import main


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    def write(rows, name="set.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return name

    return write


@pytest.fixture
def evaluate(capsys):
    """Runs `meshgate eval`, and returns its status, output and error output."""

    def evaluate(*arguments):
        return main(["eval", *map(str, arguments)]), *capsys.readouterr()

    return evaluate
