"""Feedback teaches a running gateway how far to trust each worker."""

import pytest

from app.engine import learning
from app.pool.trust import Ballot, Label
from app.pool.trust_fit import learn
from tests.support.gateway import eventually
from tests.support.scripts import hangs, says, writes

OUTVOTED = {"a": says("Canberra"), "b": says("Sydney"), "c": says("Sydney")}


@pytest.fixture
def journalled(start, tmp_path, monkeypatch):
    monkeypatch.delenv("MESHGATE_JOURNAL__URL")
    monkeypatch.setattr(learning, "POLL_S", 0.02)

    def journalled(scripts=OUTVOTED, **sections):
        journal = {"url": f"sqlite:///{tmp_path}/journal.db"}
        return start(scripts, journal=journal, mesh={"wait_for_all": True}, **sections)

    return journalled


def knows(gateway, labels):
    return eventually(lambda: gateway.gateway.learning.trust(gateway.gateway.mesh("mesh")).labels == labels)


async def teach(gateway, times):
    for _ in range(times):
        turn = (await gateway.ask()).mesh["id"]
        assert (
            await gateway.request("POST", f"/v1/mesh/turns/{turn}/feedback", {"right": ["a"]})
        ).status == 200


async def test_feedback_changes_the_winner_and_not_what_counts_as_dissent(journalled):
    gateway = await journalled()
    await teach(gateway, 49)
    await knows(gateway, 49)
    answer = await gateway.ask()
    assert (answer.text, answer.mesh["decision"], answer.mesh["dissent_ratio"]) == ("Canberra", "trusted", 1)
    assert (answer.mesh["p_correct"], answer.mesh["needs_review"]) == (None, True)
    await teach(gateway, 1)
    await knows(gateway, 50)
    mesh = (await gateway.ask(mesh={"max_error": 0.1})).mesh
    assert (mesh["p_correct"] > 0.9, mesh["needs_review"]) == (True, False)
    assert (await gateway.ask(mesh={"max_error": 0})).mesh["needs_review"]


async def test_it_is_shared_survives_a_restart_and_can_be_forgotten(journalled):
    gateway, replica = await journalled(), await journalled()
    await teach(gateway, 20)
    await knows(replica, 20)
    restarted = await journalled()
    assert [(await each.ask()).text for each in (replica, restarted)] == ["Canberra"] * 2
    await gateway.gateway.learning.forget(gateway.gateway.mesh("mesh"))
    assert (await gateway.ask()).text == "Sydney"
    await knows(replica, 0)


async def test_a_worker_whose_model_changes_loses_its_trust(journalled):
    gateway = await journalled()
    await teach(gateway, 20)
    await knows(gateway, 20)
    renamed = {"a2": OUTVOTED["a"], "b": OUTVOTED["b"], "c": OUTVOTED["c"]}
    assert (await (await journalled(renamed, workers={"a2": {"name": "a"}})).ask()).text == "Sydney"


@pytest.fixture
def taught(start):
    """A gateway that has 200 labels, in which each worker was right on its own share of the turns."""

    async def taught(scripts, shares, **mesh):
        gateway, labels = await start(scripts, mesh=mesh), []
        for turn in range(200):
            right = tuple(name for name, share in zip(scripts, shares, strict=True) if turn < 200 * share)
            wrong = tuple(name for name in scripts if name not in right)
            labels.append(Label(Ballot(tuple(filter(None, (right, wrong))), 0), right))
        trust = learn(labels, dict.fromkeys(scripts, ""))
        gateway.gateway.learning.trust = lambda _: trust
        return gateway

    return taught


@pytest.mark.looptime
class TestWithLearntWeights:
    async def test_a_trusted_worker_is_awaited_where_two_others_would_have_ended_the_vote(self, taught):
        scripts = {"a": writes("Canberra", 1, 8), "b": says("Sydney", 1), "c": says("Sydney", 1)}
        answer = await (await taught(scripts, (0.95, 0.4, 0.4))).ask()
        assert (answer.text, answer.took) == ("Canberra", 8)

    async def test_a_trusted_worker_that_hangs_holds_the_turn_only_for_the_grace(self, taught):
        scripts = {"a": hangs(), "b": says("Sydney", 1), "c": says("Sydney", 1)}
        answer = await (await taught(scripts, (0.95, 0.4, 0.4), max_error=0.1)).ask()
        assert (answer.text, answer.took, answer.mesh["needs_review"]) == ("Sydney", 4, True)

    @pytest.mark.parametrize(
        ("shares", "text", "first_token_at"),
        [((0.9, 0.6, 0.6), "Canberra", 1), ((0.3, 0.9, 0.9), "Sydney", 8)],
    )
    async def test_the_strong_worker_is_relayed_live_unless_labels_overrule_it(
        self, taught, shares, text, first_token_at
    ):
        scripts = {"big": writes("Canberra", 1, 8), "b": says("Sydney", 2), "c": says("Sydney", 2)}
        gateway = await taught(scripts, shares)
        streamed = await gateway.ask(stream=True)
        assert (streamed.text, streamed.deltas("content")[0][0]) == (text, first_token_at)
        assert ((await gateway.ask()).text, streamed.mesh["degraded"]) == (text, False)

    async def test_a_safety_critical_turn_is_held_by_either_rule(self, taught):
        contested = await taught(OUTVOTED, (0.99, 0.3, 0.3), safety_critical=True, max_error=1)
        agreed = dict.fromkeys("abc", says("Sydney"))
        doubtful = await taught(agreed, (0.7, 0.7, 0.7), safety_critical=True, max_error=0.1)
        sure = await taught(agreed, (0.99, 0.99, 0.99), safety_critical=True, max_error=0.1)
        assert [(await each.ask()).status == 200 for each in (contested, doubtful, sure)] == [
            False,
            False,
            True,
        ]

    async def test_a_second_look_asks_the_most_trusted_worker(self, taught):
        scripts = {"a": says("Perth"), "b": says("Sydney"), "c": says("Canberra")}
        gateway = await taught(scripts, (0.5, 0.5, 0.9), second_look=2)
        answer = await gateway.ask()
        assert (answer.text, len(gateway.upstream.asked_of("c"))) == ("Canberra", 2)
