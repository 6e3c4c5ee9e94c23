"""`meshgate report`"""

import asyncio
import json
import time

import pytest

from app.cli import main
from tests.journal.rig import ANN, BOB, BOSS, CENT, listed, named
from tests.support.scripts import errors, says


@pytest.fixture
def report(tmp_path, monkeypatch, capsys):
    async def report(url, *flags):
        monkeypatch.delenv("MESHGATE_JOURNAL__URL", raising=False)
        config = tmp_path / "config.toml"
        config.write_text(f'[journal]\nurl = "{url}"\n[[keys]]\nname = "a"\nkey_env = "NOT_SET_HERE"')
        capsys.readouterr()
        status = await asyncio.to_thread(main, ["report", "--config", str(config), *flags])
        printed = capsys.readouterr()
        return printed.out if status == 0 else (status, printed.err)

    return report


async def test_it_says_what_the_mesh_changed_and_what_that_cost(start, url, report):
    def big(body):
        return errors(500) if body["user"] == "lost" else says("Canberra", 0.01)

    def small(body):
        return says("Sydney" if body["user"] == "split" else "Canberra")

    workers = {"big": {"price": {"input": 5000, "output": 10_000}}, "s1": CENT, "s2": CENT}
    meshes = {
        "vote": {"strategy": "consensus", "quorum": 3},
        "thrifty": {"strategy": "cascade"},
        "careful": {"safety_critical": True},
    }
    sections = {"journal": {"url": url, "keep_text": "flagged"}, "keys": named(), "meshes": meshes}
    gateway = await start({"big": big, "s1": small, "s2": small}, workers=workers, **sections)
    ids = [
        (await gateway.ask(key, model=model, user=user)).headers["x-mesh-id"]
        for key, model, user in [
            (ANN, "mesh", "calm"),
            (ANN, "mesh", "split"),
            (ANN, "vote", "split"),
            (BOB, "thrifty", "calm"),
            (BOB, "careful", "split"),
            (BOB, "mesh", "lost"),
        ]
    ]
    await listed(gateway, key=BOSS)
    summary = json.loads(await report(url, "--json"))
    names = ("turns", "failed", "compared", "differed", "survived", "reviews", "cost", "strong_cost")
    assert {row["model"]: tuple(row[name] for name in names) for row in summary["meshes"]} == {
        "mesh": (3, 0, 2, 0, 1, 0, 0.26, 0.3),
        "vote": (1, 0, 1, 1, 0, 0, 0.12, 0.1),
        "thrifty": (1, 0, 0, 0, 0, 0, 0.02, 0.1),
        "careful": (1, 1, 0, 0, 0, 1, 0.12, 0.1),
    }
    assert [(row["key"], row["turns"], row["cost"]) for row in summary["keys"]] == [
        ("ann", 3, 0.36),
        ("bob", 3, 0.16),
    ]
    assert [turn["id"] for turn in summary["contested"]] == [ids[4], ids[1], ids[2]]
    text = await report(url, "--since", "1d")
    assert "6 turns since" in text and "Cost: $0.52; the strong worker alone: $0.60." in text
    assert ids[1] in text and "Australia" in text


async def test_since_is_exact_within_an_hour(start, url, report, monkeypatch):
    gateway = await start({"s1": says("4")}, journal={"url": url})
    hour = time.time() // 3600 * 3600 - 7200
    for minute in (10, 20, 50, 70, 80):
        monkeypatch.setattr(time, "time", lambda minute=minute: hour + minute * 60 + 30)
        await gateway.ask()
    await listed(gateway)
    for minute, turns in {0: 5, 15: 4, 60: 2, 75: 1, 90: 0}.items():
        summary = json.loads(await report(url, "--json", "--since", str(hour + minute * 60)))
        assert (summary["turns"], summary["unpriced"], summary["cost"]) == (
            turns,
            turns,
            None if turns else 0,
        )


async def test_what_cannot_be_reported_is_explained(report, sqlite_url, tmp_path):
    for arguments, message in [
        ((sqlite_url,), "there is no journal at"),
        (("off",), "journal.url is off"),
        ((sqlite_url, "--since", "7"), "--since must be an age"),
    ]:
        status, printed = await report(*arguments)
        assert status == 2 and message in printed
    assert not (tmp_path / "journal.db").exists()
