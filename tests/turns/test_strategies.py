"""Each strategy besides the default, and synthesis."""

import json
import math

import pytest

from tests.support.gateway import SHELL
from tests.support.scripts import chunk, ending, errors, hangs, says, streams

pytestmark = pytest.mark.looptime


def sure(answer, confidence, after=0):
    return says(json.dumps({"answer": answer, "confidence": confidence}), after)


def outcome(answer):
    return answer.mesh["winner"], answer.mesh["decision"], answer.took


@pytest.fixture
def ask(start):
    async def ask(strategy, scripts, workers=None, **policy):
        return await (await start(scripts, workers=workers)).ask(mesh={"strategy": strategy, **policy})

    return ask


async def test_consensus_gives_the_strong_worker_no_special_vote(ask):
    answer = await ask("consensus", {"big": says("1"), "s1": says("2", 1), "s2": says("2", 2)})
    assert outcome(answer) == ("s1", "consensus", 2)


async def test_consensus_exits_early_past_the_gate_but_its_grace_is_gated(ask):
    answer = await ask("consensus", {"big": hangs(), "s1": says("2", 1), "s2": says("2", 2)})
    assert (*outcome(answer), answer.mesh["gate"]) == ("s1", "consensus", 2, "bypassed")
    answer = await ask("consensus", {"big": hangs(), "s1": says("1", 1), "s2": says("2", 2)})
    assert (*outcome(answer), answer.mesh["gate"]) == ("s1", "best_available", 20, "expired")


async def test_consensus_counts_weight(ask):
    answer = await ask(
        "consensus", {"s1": says("1"), "s2": says("1"), "s3": says("2", 2)}, {"s3": {"weight": 2.5}}
    )
    assert outcome(answer) == ("s3", "consensus", 2)


async def test_consensus_ties_go_to_the_higher_mean_confidence(ask):
    pool = {"s1": sure("a", 0.9), "s2": sure("a", 0.1), "s3": sure("b", 0.6), "s4": sure("b", 0.6)}
    assert outcome(await ask("consensus", pool)) == ("s3", "best_available", 0)


async def test_confidence_ships_the_most_confident_once_all_have_ended(ask):
    answer = await ask(
        "confidence", {"big": sure("a", 0.6, 9), "s1": sure("b", 0.9, 1), "s2": sure("a", 0.7, 2)}
    )
    assert (*outcome(answer), answer.mesh["confidence"]) == ("s1", "confidence", 9, 0.9)


async def test_confidence_ties_go_to_the_larger(ask):
    assert outcome(await ask("confidence", {"s1": says("1"), "big": says("2", 1)})) == (
        "big",
        "confidence",
        1,
    )


async def test_confidence_asks_for_logprobs_and_keeps_them_from_a_caller_who_did_not(start):
    tokens = {"content": [{"token": "4", "logprob": math.log(p)} for p in (0.9, 0.7)]}
    gateway = await start({"s1": says("5"), "s2": streams(chunk(content="4", logprobs=tokens), ending())})
    answer = await gateway.ask(mesh={"strategy": "confidence"})
    assert (answer.text, answer.mesh["confidence"], answer.json["choices"][0]["logprobs"]) == ("4", 0.8, None)
    assert all(asked.body["logprobs"] for asked in gateway.upstream.asked)
    answer = await gateway.ask(logprobs=True, mesh={"strategy": "confidence"})
    assert answer.json["choices"][0]["logprobs"] == tokens


async def test_weighted_ships_the_mean_by_confidence_and_weight(ask):
    answer = await ask(
        "weighted",
        {"s1": sure(10, 0.25), "s2": sure(20, 0.75), "s3": sure(40, 0.5, 1)},
        {"s3": {"weight": 2}},
    )
    assert (json.loads(answer.text), *outcome(answer)) == (
        {"answer": 28.75, "confidence": 0.75},
        "s2",
        "weighted",
        1,
    )
    assert 0.3 < answer.mesh["dissent_ratio"] < 0.5


async def test_weighted_plain_numbers_give_a_plain_number(ask):
    answer = await ask("weighted", {"s1": says("0.1"), "s2": says("0.1"), "s3": says("0.1")})
    assert (answer.text, answer.mesh["dissent_ratio"]) == ("0.1", 0)


async def test_weighted_without_numbers_ships_the_most_confident(ask):
    assert outcome(await ask("weighted", {"s1": sure("a", 0.2), "s2": sure("b", 0.8)})) == (
        "s2",
        "confidence",
        0,
    )


async def test_first_done_ships_the_first_usable_answer_ungated(ask):
    answer = await ask("first_done", {"big": says("1", 5), "s1": says("", 1), "s2": says("2", 2)})
    assert (*outcome(answer), answer.mesh["gate"]) == ("s2", "first_done", 2, "off")
    assert answer.statuses == {"big": "cancelled", "s1": "unusable", "s2": "answered"}


@pytest.mark.parametrize(
    ("big", "s2", "expected", "big_status"),
    [
        (says("9", 4), says("1", 2), ("s1", "consensus", 2), "skipped"),
        (says("9", 4), says("2", 2), ("big", "strong", 6), "answered"),
        (says("9", 4), hangs(), ("big", "strong", 8), "answered"),
        (says("9", 4), errors(500, after=2), ("big", "strong", 6), "answered"),
        (errors(500, after=4), says("2", 2), ("s1", "best_available", 6), "failed"),
        (hangs(), says("2", 2), ("s1", "best_available", 22), "cancelled"),
    ],
)
async def test_cascade_calls_the_strong_worker_only_without_unanimity(ask, big, s2, expected, big_status):
    answer = await ask("cascade", {"big": big, "s1": says("1", 1), "s2": s2})
    assert (outcome(answer), answer.statuses["big"]) == (expected, big_status)


async def test_cascade_does_not_wait_long_for_small_workers_that_are_all_stuck(ask):
    assert outcome(await ask("cascade", {"big": says("9", 1), "s1": hangs(), "s2": hangs()})) == (
        "big",
        "strong",
        16,
    )


ESSAY = [{"role": "user", "content": "Explain how to design a cache."}]
DRAFTS = {
    "big1": "Keep recently used entries in memory and evict the oldest whenever space runs out. " * 2
    + "A hash table with a linked list gives constant time for lookups, insertions and evictions alike.",
    "big2": "Put a content delivery network near your readers, then let origin headers govern freshness. " * 2
    + "Purging by surrogate tags keeps pages correct after editors publish their changes worldwide.",
}


def drafting(name, synthesis):
    def script(body):
        if not str(body["messages"][0]["content"]).startswith(ESSAY[0]["content"]):
            return says("CONFLICT")  # it is asked as the judge
        return synthesis if "<draft>" in body["messages"][-1]["content"] else says(DRAFTS[name], 1)

    return script


@pytest.mark.parametrize("stream", [False, True])
async def test_the_strongest_writes_one_answer_from_long_drafts_that_differ(start, stream):
    gateway = await start(
        {name: drafting(name, streams(2, "Both", 1, " ways.", ending())) for name in DRAFTS}
    )
    answer = await gateway.ask(messages=ESSAY, stream=stream)
    assert (answer.text, *outcome(answer)) == ("Both ways.", "big1", "synthesis", 4)
    assert (answer.mesh["dissent_ratio"] > 0.4, answer.mesh["total_tokens"]) == (True, 60)
    assert all(
        draft in gateway.upstream.asked[-1].body["messages"][-1]["content"] for draft in DRAFTS.values()
    )
    assert not stream or answer.deltas("content") == [(3, "Both"), (4, " ways.")]


@pytest.mark.parametrize(
    ("synthesis", "took"), [(errors(500, after=2), 3), (hangs(), 21), (says("Bo", 1, "length"), 2)]
)
async def test_if_synthesis_fails_the_best_draft_ships(start, synthesis, took):
    answer = await (await start({name: drafting(name, synthesis) for name in DRAFTS})).ask(messages=ESSAY)
    assert (answer.text, *outcome(answer)) == (DRAFTS["big1"], "big1", "best_available", took)


@pytest.mark.parametrize(
    ("workers", "body"),
    [
        ({name: {"tier": "small"} for name in DRAFTS}, {}),
        ({}, {"tools": [SHELL]}),
        ({}, {"mesh": {"synthesis": "never"}}),
    ],
)
async def test_auto_synthesis_leaves_small_models_and_tools_alone(start, workers, body):
    gateway = await start({name: drafting(name, says("Both.")) for name in DRAFTS}, workers=workers)
    assert outcome(await gateway.ask(messages=ESSAY, **body)) == ("big1", "best_available", 1)


async def test_always_synthesises_short_answers_that_differ(start):
    gateway = await start(
        {"s1": lambda body: says("Both" if "<draft>" in str(body) else "Perth"), "s2": says("Sydney")}
    )
    assert (await gateway.ask()).mesh["decision"] == "best_available"
    assert (await gateway.ask(mesh={"synthesis": "always"})).text == "Both"
