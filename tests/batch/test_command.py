"""`meshgate batch` from file to file, over scripted workers on a socket."""

import asyncio
import csv
import json
import os
import sqlite3
import sys
import threading
from pathlib import Path

import pytest
import structlog

from app.batch.checkpoint import open_checkpoint
from app.cli import main
from app.tables import read_table
from tests.support.gateway import eventually
from tests.support.scripts import errors, hangs, says
from tests.support.upstream import Upstream

ADDED = ["dissent", "needs_review", "disputed_fields", "p_correct", "cost", "error", "turn_id"]
ROOT = str(Path(__file__).parents[2])


def question(body):
    return body["messages"][-1]["content"]


def echo(body):
    return says(question(body))


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text("id;text\n007;apple\n008;pear\n009;apple\n")
    logging = structlog.get_config()
    yield
    structlog.configure(**logging)


@pytest.fixture
def workers():
    """On a thread, since the command runs an event loop of its own."""
    upstream, loop = Upstream(dict.fromkeys("abc", echo)), asyncio.new_event_loop()
    listening = upstream.listening()
    loop.run_until_complete(listening.__aenter__())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    entry = (
        '[[upstreams]]\nbase_url = "{}"\nmodel = "{}"\nparams_b = 3\nprice = {{ input = 100, output = 0 }}\n'
    )
    entries = "".join(entry.format(upstream.url, name) for name in "abc")
    Path("config.toml").write_text(f'[mesh]\njudge = "off"\n{entries}')
    yield upstream
    asyncio.run_coroutine_threadsafe(listening.__aexit__(None, None, None), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


def batch(*options):
    return main(["batch", "in.csv", "--prompt", "{text}", "--out", "out.csv", *options])


def written(column):
    with Path("out.csv").open(newline="") as file:
        return [row[column] for row in csv.DictReader(file)]


def asked(workers):
    questions = sorted(question(each.body) for each in workers.asked_of("a"))
    workers.asked.clear()
    return questions


@pytest.mark.parametrize("out", ["out.csv", "out.tsv", "out.xlsx", "out.jsonl"])
def test_the_output_has_the_inputs_rows_in_order_and_then_the_outcomes(workers, out):
    workers.scripts = dict.fromkeys(
        "abc", lambda body: says(question(body), 0.05 * (question(body) == "apple"))
    )
    assert batch("--out", out) == 0
    table = read_table(Path(out), ["id"])
    assert table.columns == ["id", "text", "answer", *ADDED]
    assert [(row["id"], row["answer"], row.text("needs_review")) for row in table] == [
        ("007", "apple", "false"),
        ("008", "pear", "false"),
        ("009", "apple", "false"),
    ]
    assert len({row["turn_id"] for row in table}) == 3


def test_a_second_run_asks_only_rows_that_failed_or_are_new_or_changed(workers, capsys):
    workers.scripts = dict.fromkeys(
        "abc", lambda body: errors(400) if question(body) == "pear" else echo(body)
    )
    assert batch() == 1
    assert [error.partition(":")[0] for error in written("error")] == ["", "invalid_request", ""]
    assert written("needs_review") == ["false", "", "false"]
    assert "Line 3 failed" in capsys.readouterr().err
    first = written("turn_id")[0]
    workers.scripts = dict.fromkeys("abc", echo)
    workers.asked.clear()
    Path("in.csv").write_text("id,text\n1,fig\n008,pear\n007,apple\n009,plum\n010,\n")
    assert batch() == 0
    assert asked(workers) == ["fig", "pear", "plum"]
    assert (written("answer"), written("turn_id")[2]) == (["fig", "pear", "apple", "plum", ""], first)
    assert written("error")[4].startswith("blank")
    assert (batch(), asked(workers)) == (0, [])


@pytest.mark.parametrize(
    "change",
    [
        ("--prompt", "Is {text}?"),
        ("--model", "a"),
        ("--system", "in.csv"),
        ("--params", '{"seed": 1}'),
        ("--labels", "a,b"),
    ],
)
def test_answers_to_another_task_are_never_mixed_in(workers, capsys, change):
    batch("--limit", "2")
    assert asked(workers) == ["apple", "pear"]
    assert (batch(*change), asked(workers)) == (2, [])
    assert f"another {change[0]}." in capsys.readouterr().err
    assert (batch(*change, "--restart"), len(asked(workers))) == (0, 3)


def test_an_output_that_was_edited_is_kept(workers):
    batch()
    Path("out.csv").write_text("my corrections")
    batch()
    batch()
    assert [path.read_text() for path in Path().glob("out.old*")] == ["my corrections"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "./in.csv"], "--out is the input"),
        (["--prompt", "{body}"], "no column 'body'. Its columns are 'id', 'text'"),
        (["--schema", "in.csv"], "in.csv is not JSON"),
        (["--model", "nope"], "There is no model 'nope'"),
    ],
)
def test_a_mistake_costs_nothing_and_writes_nothing(workers, capsys, options, message):
    assert batch(*options) == 2
    assert message in capsys.readouterr().err
    assert (asked(workers), Path("out.csv").exists()) == ([], False)


def test_two_runs_cannot_share_an_output_and_a_newer_checkpoint_is_refused(workers, capsys):
    with open_checkpoint(Path("out.csv")):
        assert batch() == 2
    assert "another run is writing" in capsys.readouterr().err
    sqlite3.connect("out.csv.progress").execute("PRAGMA user_version = 2").connection.close()
    assert batch() == 2
    assert "newer meshgate" in capsys.readouterr().err


def test_its_own_gateway_needs_no_key_but_checks_one_that_is_given(workers, monkeypatch):
    monkeypatch.setenv("MESHGATE_SERVER__API_KEYS", "right")
    assert batch() == 0
    monkeypatch.setenv("MESHGATE_API_KEY", "wrong")
    assert batch("--restart") == 2


async def test_a_kill_loses_no_finished_row_and_pays_for_none_twice(serve):
    url, upstream = await serve({"a": lambda body: hangs() if int(question(body)) >= 20 else echo(body)})
    Path("in.csv").write_text("text\n" + "\n".join(map(str, range(30))))  # noqa: ASYNC240
    command = [sys.executable, "-m", "app", "batch", "in.csv", "--prompt", "{text}", "--out", "out.csv"]

    async def start(**streams):
        environment = os.environ | {"PYTHONPATH": ROOT}
        return await asyncio.create_subprocess_exec(*command, "--url", url, env=environment, **streams)

    process = await start()
    await eventually(lambda: len(upstream.asked) == 24)
    process.kill()
    await process.wait()
    upstream.scripts["a"] = echo
    upstream.asked.clear()
    # No one reads what it prints, as when it is piped to `head`.
    unread, output = os.pipe()
    os.close(unread)
    process = await start(stdout=output, stderr=asyncio.subprocess.PIPE)
    os.close(output)
    assert b"Error" not in (await process.communicate())[1]
    assert asked(upstream) == [str(number) for number in range(20, 30)]
    assert written("answer") == written("text")


def test_a_schemas_fields_become_columns_with_their_disputes_and_the_cost(workers, capsys):
    def labels(category):
        return lambda body: says(
            json.dumps(
                {"text": "=1+1", "ticket": {"category": category if "pear" in question(body) else "x"}}
            )
        )

    workers.scripts = {"a": labels("billing"), "b": labels("billing"), "c": labels("bug")}
    ticket = {"properties": {"category": {"enum": ["billing", "bug", "x"]}}}
    schema = {"properties": {"text": {}, "ticket": {"$ref": "#/$defs/ticket"}}, "$defs": {"ticket": ticket}}
    Path("schema.json").write_text(json.dumps(schema))
    assert batch("--schema", "schema.json", "--params", '{"mesh": {"wait_for_all": true}}') == 0
    assert read_table(Path("out.csv"), []).columns == ["id", "text", "mesh_text", "ticket.category", *ADDED]
    assert (written("text")[0], written("mesh_text")[0]) == ("apple", "'=1+1")
    assert written("ticket.category") == ["x", "billing", "x"]
    assert written("disputed_fields") == ["", "ticket.category", ""]
    assert written("cost") == ["0.003"] * 3
    summary = " ".join(capsys.readouterr().out.split())
    assert "disputed ticket.category 1 cost $0.0090" in summary


def test_it_says_so_when_only_the_strong_worker_is_rate_limited(workers, capsys):
    config = Path("config.toml")
    config.write_text(config.read_text().replace("params_b = 3", "params_b = 70", 1))
    workers.scripts["a"] = errors(429, retry_after=30)
    assert batch("--limit", "1") == 0
    assert (written("answer"), written("needs_review")) == (["apple"], ["true"])
    assert "the strong worker is too slow, busy or rate limited" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("labels", "reply", "answer", "flagged"),
    [
        ("Fruit, Not food", "**fruit**", "Fruit", "false"),
        ("Fruit, Not food", "NOT FOOD. It is a company.", "Not food", "false"),
        ("Fruit, Not food", "Label: fruit", "Fruit", "false"),
        ("Yes,No", "yes.", "Yes", "false"),
        ("1,2,3", "**2**", "2", "false"),
        ("C,C++", "c++", "C++", "false"),
        ("Fruit, Not food", "Vegetable", "Vegetable", "true"),
        ("Fruit, Not food", "Fruit or not food", "Fruit or not food", "true"),
    ],
)
def test_labels_are_spelt_as_typed_and_any_other_answer_is_flagged(workers, labels, reply, answer, flagged):
    workers.scripts = dict.fromkeys("abc", says(reply))
    assert batch("--labels", labels, "--limit", "1") == 0
    assert (written("answer"), written("needs_review")) == ([answer], [flagged])
    assert labels.split(",")[0] in workers.asked_of("a")[0].body["messages"][0]["content"]


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--labels", "good;bad"], "with commas between"), (["--system", "Be brief."], "--system names a file")],
)
def test_a_mistyped_option_is_named(options, message, capsys):
    assert batch(*options) == 2
    assert message in capsys.readouterr().err
