"""Opening the journal, its format's versions, and a database that fails."""

import asyncio
import contextlib
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import peewee
import pytest
from structlog.testing import capture_logs

from app.config.values import ConfigError
from app.journal import outbox, schema, writing
from app.journal.store import Store
from app.journal.summary import summarise
from tests.journal.rig import ANN, BOSS, CENT, SPLIT, TURNS, feedback, listed, named
from tests.support.gateway import eventually
from tests.support.scripts import says

QUICK = {"s1": says("4")}
ADD_COLUMN = "ALTER TABLE meshgate_turns ADD COLUMN later INTEGER DEFAULT 7"


def sql(url, statement):
    with contextlib.closing(Store(url)) as store:
        return store.run(lambda database: database.execute_sql(statement).fetchall())


async def metric(gateway, name):
    lines = (await gateway.get("/metrics")).body.splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(f"meshgate_journal_{name} "))


async def test_a_step_is_applied_once_and_an_older_release_then_refuses_the_journal(start, url, monkeypatch):
    gateway = await start(QUICK, journal={"url": url})
    turn_id = (await gateway.ask()).mesh["id"]
    await listed(gateway)
    with monkeypatch.context() as newer:
        newer.setattr(schema, "STEPS", [*schema.STEPS, [ADD_COLUMN]])
        for _ in range(2):
            assert sql(url, "SELECT id, later FROM meshgate_turns") == [(turn_id, 7)]
    with pytest.raises(ConfigError, match=r"written by a newer meshgate.* Upgrade meshgate"):
        await start(QUICK, journal={"url": url})


def test_a_step_that_fails_changes_nothing(url, monkeypatch):
    before = sql(url, "SELECT * FROM meshgate_schema")
    with monkeypatch.context() as newer:
        newer.setattr(schema, "STEPS", [*schema.STEPS, [ADD_COLUMN, "NOT SQL"]])
        with pytest.raises(peewee.PeeweeException):
            sql(url, "SELECT 1")
    assert sql(url, "SELECT * FROM meshgate_schema") == before
    with pytest.raises(peewee.PeeweeException, match="later"):
        sql(url, "SELECT later FROM meshgate_turns")


def test_replicas_that_start_together_build_the_tables_once(url):
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda _: sql(url, "SELECT * FROM meshgate_schema"), range(6)))
    assert found == [found[0]] * 6 and len(found[0]) == 1


@pytest.mark.parametrize(
    "dump", sorted(Path(__file__).parent.glob("formats/*.sql")), ids=lambda path: path.stem
)
async def test_a_journal_of_each_earlier_format_opens_whole(start, tmp_path, sqlite_url, dump):
    with contextlib.closing(sqlite3.connect(tmp_path / "journal.db")) as database:
        database.executescript(dump.read_text())
    gateway = await start(SPLIT, journal={"url": sqlite_url, "keep_days": 36_500}, keys=named())
    flagged, plain = await listed(gateway, key=ANN)
    turn = (await gateway.get(f"{TURNS}/{flagged}", ANN)).json
    assert (turn["cost"], turn["feedback"]["right"], turn["output"]["content"]) == (0.03, ["big"], "Canberra")
    assert [label.right for label in await gateway.gateway.journal.labels.newest("mesh")] == [("big",)]
    assert (await feedback(gateway, flagged, BOSS, answer="Sydney")).json["right"] == ["s1", "s2"]
    assert (await feedback(gateway, plain, BOSS, right=["s1"])).json["teaches"]
    assert (await gateway.gateway.journal.ask(lambda database: summarise(database, None)))["cost"] == 0.06


async def test_a_url_that_cannot_be_opened_stops_start_up_and_no_password_is_shown(start, tmp_path, postgres):
    (tmp_path / "notes.txt").write_text("not a database " * 100)
    for url, message in {
        f"sqlite:///{tmp_path}/missing/journal.db": "No such file or directory",
        f"sqlite:///{tmp_path}": "unable to open",
        f"sqlite:///{tmp_path}/notes.txt": "not a database",
        postgres.url("missing"): 'database "missing" does not exist',
        postgres.url("missing").replace("pass-word", "pass-word%zz"): "percent-encode",
    }.items():
        with pytest.raises(ConfigError, match=message) as raised:
            await start(QUICK, journal={"url": url})
        assert "journal.url" in str(raised.value) and "pass-word" not in str(raised.value)
    assert (tmp_path / "notes.txt").read_text() == "not a database " * 100


async def test_without_a_state_folder_it_says_so_and_runs_unless_a_key_has_a_budget(
    start, tmp_path, monkeypatch
):
    (tmp_path / "file").touch()
    monkeypatch.delenv("MESHGATE_JOURNAL__URL", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    with capture_logs() as logs:
        gateway = await start(QUICK)
    assert "journal_off" in [line["event"] for line in logs]
    assert ((await gateway.ask()).status, (await gateway.get(TURNS)).status) == (200, 404)
    with pytest.raises(ConfigError, match="needs a journal"):
        await start(QUICK, keys=named(ann={"budget": 1}), workers={"s1": CENT})


async def test_a_database_that_hangs_holds_no_turn_and_what_does_not_fit_is_counted(
    start, sqlite_url, monkeypatch
):
    monkeypatch.setattr("app.journal.journal._ANSWER_S", 0.05)
    gateway = await start(QUICK, journal={"url": sqlite_url})
    gateway.gateway.journal.outbox.max_bytes = 10_000
    released = threading.Event()
    gateway.gateway.journal._thread.submit(released.wait)
    assert {(await gateway.ask()).status for _ in range(30)} == {200}
    assert (await gateway.get(TURNS)).error["code"] == "journal_unavailable"
    waiting, dropped = await metric(gateway, "waiting_turns"), await metric(gateway, "dropped_turns_total")
    assert waiting + dropped == 30 and min(waiting, dropped) > 0
    monkeypatch.undo()
    released.set()
    assert len(await listed(gateway)) == waiting


async def test_a_full_database_is_still_read_and_loses_nothing_once_it_has_room(
    start, sqlite_url, monkeypatch
):
    gateway = await start(QUICK, journal={"url": sqlite_url})
    journal = gateway.gateway.journal
    await gateway.ask()
    pages = await journal.ask(lambda database: database.pragma("page_count"))
    await journal.ask(lambda database: database.pragma("max_page_count", pages, permanent=True))
    assert {(await gateway.ask()).status for _ in range(30)} == {200}
    await eventually(lambda: not journal.up)
    assert 1 <= len(await listed(gateway)) < 31 and await metric(gateway, "up") == 0
    await journal.ask(lambda database: database.pragma("max_page_count", 10**6, permanent=True))
    assert (len(await listed(gateway)), await metric(gateway, "up")) == (31, 1)


async def test_a_batch_whose_commit_was_not_acknowledged_counts_once(start, url, monkeypatch):
    def commits_then_fails(store, rows):
        writing.write_turns(store, rows)
        monkeypatch.setattr(outbox, "write_turns", writing.write_turns)
        raise peewee.OperationalError("the connection was lost")

    monkeypatch.setattr(outbox, "write_turns", commits_then_fails)
    gateway = await start(QUICK, journal={"url": url})
    await asyncio.gather(*(gateway.ask() for _ in range(5)))
    assert len(await listed(gateway)) == 5
    assert sql(url, "SELECT SUM(turns) FROM meshgate_hours") == [(5,)]


def test_sqlite_does_not_load_the_postgres_driver_and_postgres_still_works(sqlite_url, postgres):
    script = f"""
import sys
from app.journal.store import Store
Store({sqlite_url!r}).run(repr)
assert "psycopg" not in sys.modules
assert "meshgate_turns" in Store({postgres.new_database()!r}).run(lambda database: database.get_tables())
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_each_format_has_its_sample_and_no_step_was_changed_after_that(sqlite_url):
    tables = "SELECT sql FROM sqlite_master ORDER BY name"
    with contextlib.closing(sqlite3.connect(":memory:")) as sample:
        sample.executescript((Path(__file__).parent / f"formats/{len(schema.STEPS)}.sql").read_text())
        assert sample.execute(tables).fetchall() == sql(sqlite_url, tables)
