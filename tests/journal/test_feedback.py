"""Feedback, and the labels that it leaves."""

import asyncio

import pytest

from app.pool.trust import Ballot, Label
from tests.journal.rig import ANN, BOSS, SPLIT, TURNS, feedback, named
from tests.support.gateway import eventually
from tests.support.scripts import errors, says


async def taught(gateway, mesh="mesh"):
    return [sorted(label.right) for label in await gateway.gateway.journal.labels.newest(mesh)]


async def test_the_latest_feedback_stands(start, url):
    gateway = await start(SPLIT, journal={"url": url})
    changes = []
    gateway.gateway.journal.labels.on_change.append(lambda: changes.append(1))
    turn_id = (await gateway.ask()).mesh["id"]
    for right in (["s1", "s1"], []):
        assert (await feedback(gateway, turn_id, right=right)).status == 200
        assert (await gateway.get(f"{TURNS}/{turn_id}")).json["feedback"]["right"] == right[:1]
        assert await taught(gateway) == [right[:1]]
    assert len(changes) == 2


@pytest.mark.parametrize(
    "body",
    [{}, {"right": ["s2"]}, {"right": "s1"}, {"right": [], "answer": "4"}, {"answer": " "}, {"rigth": []}],
)
async def test_feedback_that_makes_no_sense_is_refused(start, sqlite_url, body):
    gateway = await start(SPLIT | {"s2": errors(500)}, journal={"url": sqlite_url})
    assert (await feedback(gateway, (await gateway.ask()).mesh["id"], **body)).status == 400
    assert await taught(gateway) == []


async def test_only_an_admin_teaches_a_gateway_with_keys(start, sqlite_url):
    gateway = await start(SPLIT, journal={"url": sqlite_url}, keys=named())
    turn_id = (await gateway.ask(ANN)).mesh["id"]
    for key, right, learnt in [(ANN, ["s1"], []), (BOSS, ["big"], [["big"]]), (ANN, ["s1"], [["big"]])]:
        assert (await feedback(gateway, turn_id, key, right=right)).json["teaches"] == (key == BOSS)
        assert await taught(gateway) == learnt
    direct = (await gateway.ask(BOSS, model="s1")).mesh["id"]
    assert not (await feedback(gateway, direct, BOSS, right=["s1"])).json["teaches"]


async def test_a_caller_with_no_key_does_not_teach_a_gateway_that_has_an_admin(start, sqlite_url):
    gateway = await start(SPLIT, journal={"url": sqlite_url}, server={"admin_keys": [BOSS]})
    assert not (await feedback(gateway, (await gateway.ask()).mesh["id"], right=["s1"])).json["teaches"]


@pytest.mark.parametrize("keep_text", ["never", "all"])
@pytest.mark.parametrize(
    ("question", "replies", "policy", "answer", "right"),
    [
        ("What is 6 times 7?", ["It is 42.", "41", "forty-two"], {}, "42", ["big", "s2"]),
        ("What is 6 times 7?", ["It is 42.", "41", "forty-two"], {}, 41, ["s1"]),
        ("What is 6 times 7?", ["40", "41", "43"], {}, "42", []),
        (
            "Sort this.",
            ['{"to":"a","n":1}', '{"to":"b"}', '{"to":"a"}'],
            {"vote_on": "to"},
            {"to": "a"},
            ["big", "s2"],
        ),
        (
            "Sort this.",
            ['{"to":"sales"}', '{"to":"legal"}', '{"to":"sales"}'],
            {"vote_on": "to"},
            "legal",
            ["s1"],
        ),
    ],
)
async def test_an_answer_is_turned_into_who_was_right(
    start, sqlite_url, keep_text, question, replies, policy, answer, right
):
    scripts = {"big": says(replies[0], 0.01), "s1": says(replies[1]), "s2": says(replies[2])}
    gateway = await start(scripts, journal={"url": sqlite_url, "keep_text": keep_text}, mesh={"judge": "off"})
    turn_id = (await gateway.ask(messages=[{"role": "user", "content": question}], mesh=policy)).mesh["id"]
    given = (await feedback(gateway, turn_id, answer=answer)).json
    assert (given["right"], given["unsure"], await taught(gateway)) == (right, [], [right])


async def test_a_reply_that_the_rules_cannot_place_is_not_learnt_as_wrong(start, sqlite_url):
    why = "Sunlight is scattered by the air, and short waves far more than long ones, which colours the sky. "
    other = (
        "Molecules in the atmosphere deflect the blue part of the spectrum most, so it comes from all sides. "
    )
    scripts = {"big": says(why * 4, 0.01), "s1": says(other * 4)}
    gateway = await start(scripts, journal={"url": sqlite_url}, mesh={"judge": "off", "synthesis": "never"})
    turn_id = (
        await gateway.ask(messages=[{"role": "user", "content": "Explain why the sky is blue."}])
    ).mesh["id"]
    lost = await feedback(gateway, turn_id, answer=why * 2 + other * 2)
    assert (lost.status, lost.error["code"], await taught(gateway)) == (422, "cannot_tell", [])
    given = (await feedback(gateway, turn_id, answer=why * 4)).json
    (label,) = await gateway.gateway.journal.labels.newest("mesh")
    assert (given["right"], given["unsure"], sum(label.ballot.groups, ())) == (["big"], ["s1"], ("big",))


@pytest.mark.parametrize(("keep_text", "status"), [("never", 409), ("all", 200)])
async def test_an_answer_needs_the_text_once_result_ttl_has_passed(start, sqlite_url, keep_text, status):
    gateway = await start(
        SPLIT, journal={"url": sqlite_url, "keep_text": keep_text}, server={"result_ttl": 0.01}
    )
    turn_id = (await gateway.ask()).mesh["id"]
    await asyncio.sleep(0.02)
    assert (await feedback(gateway, turn_id, answer="Canberra")).status == status
    assert (await feedback(gateway, turn_id, right=["big"])).status == 200


@pytest.mark.parametrize(("verdict", "learnt"), [({"worker": "s1"}, [["s1", "s2"]]), ({"reject": True}, [])])
async def test_a_reviewers_pick_teaches_and_the_verdict_is_kept(start, url, verdict, learnt):
    mesh = {"safety_critical": True, "review_timeout": 30}
    gateway = await start(SPLIT | {"s2": says("Sydney")}, journal={"url": url}, keys=named(), mesh=mesh)
    asking = asyncio.create_task(gateway.ask(ANN))
    await eventually(lambda: len(gateway.gateway.board.reviews))
    turn_id = (await gateway.get("/v1/mesh/reviews", BOSS)).json["data"][0]["id"]
    await gateway.request("POST", f"/v1/mesh/reviews/{turn_id}", verdict | {"note": "Checked."}, BOSS)
    await asking
    review = (await gateway.get(f"{TURNS}/{turn_id}", ANN)).json["review"]
    assert (review["worker"], review["reviewer"], review["note"]) == (
        verdict.get("worker"),
        "boss",
        "Checked.",
    )
    assert await taught(gateway) == learnt


async def test_labels_are_shared_bounded_and_can_be_forgotten(start, url, monkeypatch):
    monkeypatch.setattr("app.journal.labels.MAX_LABELS", 3)
    ours, theirs = [(await start(SPLIT, journal={"url": url})).gateway.journal.labels for _ in range(2)]
    a, b, c, d = (Label(Ballot((("s1",),)), (name,)) for name in "abcd")
    versions = []
    for mesh, labels, kept in [
        ("mesh", {"1": a, "2": b}, [a, b]),
        ("mesh", {"1": c}, [b, c]),
        ("other", {"1": a}, [b, c]),
        ("mesh", {"3": a, "4": d}, [c, a, d]),
    ]:
        await ours.teach(mesh, labels)
        assert await theirs.newest("mesh") == kept
        versions.append((await theirs.versions())["mesh"])
    assert await theirs.newest("mesh", 2) == [a, d]
    await ours.forget("mesh")
    assert (await theirs.newest("mesh"), await theirs.newest("other")) == ([], [a])
    assert versions[0] < versions[1] == versions[2] < versions[3] < (await theirs.versions())["mesh"]
