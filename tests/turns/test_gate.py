"""The two promises: small models never pre-empt a strong one, and a stuck one never holds a turn hostage."""

import pytest

from app.upstream.call import Call
from tests.support.scripts import errors, hangs, says, streams, writes

pytestmark = pytest.mark.looptime

SMALL_AGREE = {"s1": says("Sydney", after=1), "s2": says("Sydney", after=2)}


def outcome(answer):
    return answer.text, answer.mesh["decision"], answer.mesh["gate"], answer.took


async def test_small_consensus_is_held_and_the_strong_answer_ships(start):
    gateway = await start({"big": says("Canberra", after=12), **SMALL_AGREE})
    answer = await gateway.ask()
    assert outcome(answer) == ("Canberra", "strong", "strong_answered", 12)
    assert answer.mesh | {"id": "", "workers": []} == {
        "id": "",
        "strategy": "arbiter",
        "decision": "strong",
        "winner": "big",
        "dissent_ratio": 1.0,
        "agreement": "rules",
        "needs_review": True,
        "degraded": False,
        "p_correct": None,
        "judge": None,
        "second_looks": 0,
        "cost": None,
        "cost_estimated": False,
        "fields": None,
        "confidence": 0.5,
        "agent_count": 3,
        "complete": True,
        "gate": "strong_answered",
        "held_ms": [1000, 12000],
        "latency_ms": 12000,
        "total_tokens": 45,
        "workers": [],
    }
    assert [
        (w["name"], w["tier"], w["agrees"], w["answer"], w["latency_ms"]) for w in answer.mesh["workers"]
    ] == [
        ("big", "big", True, "Canberra", 12000),
        ("s1", "small", False, "Sydney", 1000),
        ("s2", "small", False, "Sydney", 2000),
    ]
    assert (answer.json["model"], answer.json["usage"]["total_tokens"]) == ("mesh", 15)
    assert (answer.headers["x-mesh-id"], answer.headers["x-mesh-dissent-ratio"]) == (answer.mesh["id"], "1.0")


async def test_a_hung_strong_worker_releases_the_consensus_at_the_expiry_itself(start):
    gateway = await start({"big": hangs(), **SMALL_AGREE})
    answer = await gateway.ask()
    assert outcome(answer) == ("Sydney", "consensus", "expired", 20)
    assert (answer.statuses["big"], answer.mesh["complete"]) == ("cancelled", False)


@pytest.mark.parametrize(
    ("script", "status"),
    [(errors(500, after=5), "failed"), (streams(5, "Can"), "failed"), (says(" ", after=5), "unusable")],
)
async def test_a_strong_worker_that_fails_releases_it_at_once(start, script, status):
    answer = await (await start({"big": script, **SMALL_AGREE})).ask()
    assert outcome(answer) == ("Sydney", "consensus", "strong_failed", 5)
    assert answer.statuses["big"] == status


async def test_a_crash_in_our_own_worker_task_releases_it_at_once(start, monkeypatch):
    run = Call.run

    async def crashing(call, on_read):
        reply = await run(call, on_read)
        return 1 / 0 if call.worker.name == "big" else reply

    monkeypatch.setattr(Call, "run", crashing)
    answer = await (await start({"big": says("Canberra", after=5), **SMALL_AGREE})).ask()
    assert outcome(answer) == ("Sydney", "consensus", "strong_failed", 5)
    assert answer.mesh["workers"][0]["reason"] == "crashed"


async def test_consensus_that_includes_the_strong_worker_ships_at_once(start):
    gateway = await start(
        {
            "big": says("Canberra", after=1),
            "s1": says("It is Canberra.", after=2),
            "s2": hangs(),
            "s3": hangs(),
        }
    )
    answer = await gateway.ask()
    assert outcome(answer) == ("Canberra", "consensus", "strong_answered", 2)
    assert (answer.mesh["dissent_ratio"], answer.mesh["complete"]) == (0, False)


@pytest.mark.parametrize("tier", ["big", "small"])
async def test_a_pool_of_one_tier_exits_early_and_is_never_gated(start, tier):
    gateway = await start(
        {f"{tier}1": hangs(), f"{tier}2": says("Sydney", after=1), f"{tier}3": says("Sydney", after=2)}
    )
    assert outcome(await gateway.ask()) == ("Sydney", "consensus", "off", 2)


async def test_patience_0_turns_the_gate_off_and_the_strong_vote_with_it(start):
    gateway = await start({"big": says("Canberra", after=1.5), **SMALL_AGREE}, mesh={"strong_patience": 0})
    assert outcome(await gateway.ask()) == ("Sydney", "consensus", "off", 2)


async def test_grace_prefers_the_strong_worker_to_a_more_confident_small_one(start):
    gateway = await start(
        {
            "big": says('{"answer": "Canberra", "confidence": 0.3}', after=2),
            "s1": says('{"answer": "Sydney", "confidence": 0.99}', after=1),
            "s2": hangs(),
        }
    )
    answer = await gateway.ask()
    assert (answer.mesh["winner"], answer.mesh["decision"], answer.mesh["confidence"], answer.took) == (
        "big",
        "strong",
        0.3,
        4,
    )


async def test_a_lone_small_survivor_is_held_too(start):
    gateway = await start({"big": hangs(), "s1": says("Sydney", after=1), "s2": errors(500)})
    answer = await gateway.ask()
    assert outcome(answer) == ("Sydney", "best_available", "expired", 20)
    assert answer.mesh["dissent_ratio"] is None
    assert "x-mesh-dissent-ratio" not in answer.headers


async def test_a_late_strong_answer_still_wins_if_nothing_has_shipped(start):
    gateway = await start({"big": says("Canberra", after=26), "s1": says("Sydney", after=25)})
    assert outcome(await gateway.ask()) == ("Canberra", "strong", "strong_answered", 26)


async def test_an_answer_that_a_second_big_worker_backs_is_not_held(start):
    gateway = await start(
        {"big1": hangs(), "big2": says("Canberra", after=1), "s1": says("Canberra", after=2)}
    )
    assert outcome(await gateway.ask()) == ("Canberra", "consensus", "bypassed", 2)


async def test_only_a_majority_of_the_big_workers_outvotes_the_strong_one(start):
    pool = {
        "big1": says("Sydney", after=1),
        "big2": says("Canberra", after=2),
        "s1": says("Canberra"),
        "s2": says("Canberra"),
    }
    assert outcome(await (await start(pool)).ask()) == ("Sydney", "strong", "strong_answered", 2)
    answer = await (await start(pool | {"big3": says("Canberra", after=2.5)})).ask()
    assert (*outcome(answer), answer.mesh["winner"]) == (
        "Canberra",
        "consensus",
        "strong_answered",
        2.5,
        "big2",
    )


async def test_small_backing_does_not_ship_a_strong_answer_that_can_still_be_outvoted(start):
    rivals = {"big2": writes("Canberra", 0, 8), "big3": writes("Canberra", 0, 9)}
    gateway = await start({"big1": says("Sydney", after=1), **rivals, "s1": says("Sydney", after=1)})
    assert outcome(await gateway.ask())[::3] == ("Canberra", 9)


async def test_a_small_worker_that_cannot_change_the_answer_gets_no_draft_patience(start):
    gateway = await start({"big": says("Canberra", after=1), "s1": writes("Sydney", 0, 10)})
    assert outcome(await gateway.ask()) == ("Canberra", "strong", "strong_answered", 4)


async def test_wait_for_all_turns_off_the_expiry(start):
    gateway = await start({"big": says("Canberra", after=90), **SMALL_AGREE})
    assert outcome(await gateway.ask(mesh={"wait_for_all": True})) == (
        "Canberra",
        "strong",
        "strong_answered",
        90,
    )
