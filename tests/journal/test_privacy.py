"""What reaches the disk."""

import asyncio
import json
import os
import stat

import msgspec
import pytest

from app.decision.report import Report
from tests.journal.rig import ANN, BOSS, SPLIT, TURNS, feedback, listed, named
from tests.support.gateway import CHAT
from tests.support.scripts import calls, errors, says

MARK = "zebra"
TOOL = {"type": "function", "function": {"name": f"{MARK}_tool", "parameters": {"type": "object"}}}
REPLIES = {
    "text": lambda n: says(f"{MARK} {n}"),
    "json": lambda n: says(json.dumps({f"{MARK}_field": f"{MARK}{n}"})),
    "tool": lambda n: calls((f"{MARK}_tool", {MARK: f"{MARK}{n}"})),
    "refused": lambda n: errors(400, f"cannot take {MARK}"),
}


@pytest.mark.parametrize("keep_text", ["never", "all"])
async def test_by_default_nothing_that_anyone_wrote_is_stored_nor_any_key(
    start, tmp_path, sqlite_url, keep_text
):
    scripts = {name: lambda body, n=n: REPLIES[body["user"]](n) for n, name in enumerate(["big", "s1", "s2"])}
    journal = {"url": sqlite_url} | ({} if keep_text == "never" else {"keep_text": keep_text})
    sections = {
        "keys": named(),
        "server": {"api_keys": ["plain-key"]},
        "meshes": {"careful": {"safety_critical": True}},
    }
    gateway = await start(scripts, journal=journal, **sections)
    callers = []
    gateway.gateway.observers.add("test", lambda record: callers.append(record.origin.caller))
    policies = {"text": {"labels": [MARK, f"{MARK}s"]}, "json": {"vote_on": f"{MARK}_field"}}
    for key, model in [(ANN, "mesh"), ("plain-key", "careful"), (BOSS, "s1")]:
        for kind in REPLIES:
            body = {"model": model, "messages": [{"role": "user", "content": f"{MARK}?"}], "user": kind}
            body |= {"tools": [TOOL]} if kind == "tool" else {}
            body |= {"mesh": policies[kind]} if kind in policies and model == "mesh" else {}
            answer = await gateway.request("POST", CHAT, body, key, tracestate=f"a={MARK}")
            await feedback(gateway, answer.headers["x-mesh-id"], BOSS, answer=f"{MARK} 1")
    assert len(await listed(gateway, key=BOSS)) == 12
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("journal.db*")).lower()
    assert (MARK.encode() in stored) == (keep_text == "all")
    quick_hash = next(caller.id for caller in callers if not caller.name)
    assert [secret for secret in (ANN, BOSS, "plain-key", quick_hash) if secret.encode() in stored] == []


def test_a_new_field_of_the_report_that_could_hold_text_is_noticed():
    """If this fails, decide whether `rows._without_text` must leave the new field out."""

    def free_text(kind, path):
        match kind:
            case msgspec.inspect.StrType() | msgspec.inspect.AnyType() | msgspec.inspect.DictType():
                return {path}
            case msgspec.inspect.StructType():
                parts = [(field.type, f"{path}.{field.name}") for field in kind.fields]
            case _:
                inner = getattr(kind, "types", None) or getattr(kind, "item_types", None) or ()
                parts = [(each, path) for each in (*inner, getattr(kind, "item_type", None)) if each]
        return set().union(*(free_text(*part) for part in parts))

    ours = {".id", ".strategy", ".winner", ".judge", ".workers.name"}
    left_out = {".fields", ".workers.answer", ".workers.message"}
    assert free_text(msgspec.inspect.type_info(Report), "") == ours | left_out


async def test_flagged_keeps_the_text_of_turns_that_need_review_or_failed(start, sqlite_url):
    def small(body):
        return errors(500) if body["user"] == "fail" else says(body["user"])

    scripts = SPLIT | {"s1": small, "s2": small}
    gateway = await start(scripts, journal={"url": sqlite_url, "keep_text": "flagged"})
    kept = []
    for body in ({"user": "Canberra"}, {"user": "Sydney"}, {"user": "fail", "model": "s1"}):
        turn = (await gateway.get(f"{TURNS}/{(await gateway.ask(**body)).headers['x-mesh-id']}")).json
        kept.append((turn["text_kept"], "messages" in turn, turn["workers"][0]["answer"], turn["status"]))
    assert kept == [(False, False, None, 200), (True, True, "Canberra", 200), (True, True, None, 502)]
    assert turn["error"]["code"] == "all_workers_failed" and turn["error"]["message"]


async def test_pruned_text_is_gone_from_the_disk(start, tmp_path, sqlite_url):
    def on_disk():
        return any(b"Australia" in file.read_bytes() for file in tmp_path.glob("journal.db*"))

    gateway = await start(SPLIT, journal={"url": sqlite_url, "keep_text": "all"})
    await gateway.ask()
    assert len(await listed(gateway)) == 1 and on_disk()
    await start(SPLIT, journal={"url": sqlite_url, "keep_days": 1e-9})
    assert not on_disk()


async def test_the_default_journal_is_in_the_state_folder_and_private(start, tmp_path, monkeypatch):
    monkeypatch.delenv("MESHGATE_JOURNAL__URL", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    umask = os.umask(0)
    try:
        gateway = await start(SPLIT)
        await gateway.ask()
        assert len(await listed(gateway)) == 1
    finally:
        os.umask(umask)
    modes = await asyncio.to_thread(
        lambda: {path.name: stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "state").rglob("*")}
    )
    assert modes == {"meshgate": 0o700, "journal.db": 0o600, "journal.db-wal": 0o600, "journal.db-shm": 0o600}
