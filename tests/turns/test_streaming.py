"""What a streaming caller gets, and when."""

import pytest

from tests.support.gateway import CHAT, QUESTION, SHELL
from tests.support.scripts import RESET, chunk, ending, errors, frame, hangs, says, streams

pytestmark = pytest.mark.looptime

SLOW = streams(1, "Can", 4, "ber", 4, "ra", ending())


async def test_the_strong_worker_is_relayed_from_its_first_token_while_the_others_vote(start):
    gateway = await start({"big": SLOW, "s1": says("Sydney", 2), "s2": says("Canberra", 3)})
    answer = await gateway.ask(stream=True, stream_options={"include_usage": True})
    assert answer.deltas("content") == [(1, "Can"), (5, "ber"), (9, "ra")]
    assert (answer.status_at, answer.took, answer.mesh["dissent_ratio"]) == (1, 9, 0.5)
    assert "mesh" in answer.events[-2] and answer.events[-2]["choices"][0]["finish_reason"] == "stop"
    assert answer.events[-1]["usage"]["total_tokens"] == 15
    assert all("choices" in event and event["model"] == "mesh" for event in answer.events)
    assert answer.body.endswith("data: [DONE]\n\n") and "x-mesh-dissent-ratio" not in answer.headers


async def test_a_relay_outlasts_the_patience_and_a_hung_voter_does_not_delay_its_end(start):
    answer = await (
        await start({"big": streams(19, "Can", 11, "berra", ending()), "s1": says("Sydney"), "s2": hangs()})
    ).ask(stream=True)
    assert (answer.text, answer.mesh["gate"], answer.took) == ("Canberra", "strong_answered", 30)


async def test_a_quick_strong_reply_is_shown_at_once_and_its_end_waits_for_a_vote(start):
    answer = await (await start({"big": says("Canberra", 1), "s1": says("Sydney", 2)})).ask(stream=True)
    assert (answer.deltas("content"), answer.took, answer.mesh["dissent_ratio"]) == ([(1, "Canberra")], 2, 1)


@pytest.mark.parametrize("names", [("s1", "s2", "s3"), ("big1", "big2", "big3", "s1")])
async def test_a_reply_that_could_be_outvoted_is_not_relayed(start, names):
    answer = await (await start(dict.fromkeys(names, SLOW))).ask(stream=True)
    assert (answer.deltas("content"), answer.headers["x-mesh-dissent-ratio"]) == ([(9, "Canberra")], "0.0")


async def test_a_relay_waits_for_the_quorum(start):
    answer = await (await start({"big": SLOW, "s1": says("Sydney", 6)})).ask(stream=True, mesh={"quorum": 2})
    assert answer.deltas("content") == [(6, "Canber"), (9, "ra")]


@pytest.mark.parametrize(
    "thinking",
    [[chunk(reasoning_content="Hm.")], [chunk(reasoning="Hm.")], ["<th", "ink>Hm.</th", "ink>\n\n"]],
)
async def test_reasoning_is_kept_apart_and_does_not_commit(start, thinking):
    gateway = await start({"big": streams(*thinking, 5, "Canberra", ending()), "s1": says("Sydney")})
    answer = await gateway.ask(stream=True)
    assert (answer.status_at, answer.reasoning, answer.text) == (5, "Hm.", "Canberra")
    gateway.upstream.scripts["big"] = streams(*thinking, 5, ending("length"))
    answer = await gateway.ask(stream=True)
    assert (answer.reasoning, answer.text, answer.statuses["big"]) == ("", "Sydney", "unusable")


async def test_a_worker_seen_to_open_in_thought_is_held_until_it_closes(start):
    gateway = await start({"big": streams("Hm.", 2, "</think>\nCanberra", ending())})
    assert [(await gateway.ask()).text for _ in range(2)] == ["Canberra"] * 2
    answer = await gateway.ask(stream=True)
    assert (answer.reasoning, answer.deltas("content")) == ("Hm.", [(2, "Canberra")])


@pytest.mark.parametrize(
    "end", [[RESET], [], [frame({"error": {"message": "secret"}}), ending()], [chunk("error")], [1e4]]
)
async def test_a_relay_that_breaks_ends_in_an_error_frame(start, end):
    answer = await (await start({"big": streams("Can", 1, *end), "s1": says("Sydney")})).ask(stream=True)
    assert (answer.status, answer.text, answer.finish_reason) == (200, "Can", None)
    assert answer.error["code"] == "all_workers_failed" and "secret" not in answer.body


async def test_one_reply_with_a_stray_closing_tag_does_not_stop_later_relays(start):
    gateway = await start({"big": says("Close it:\n</think>\nThen answer.")})
    await gateway.ask()
    gateway.upstream.scripts["big"] = SLOW
    assert (await gateway.ask(stream=True)).status_at == 1


async def test_early_errors_keep_their_status(start):
    answer = await (
        await start({"s1": errors(429, after=9, retry_after=7), "s2": errors(429, retry_after=30)})
    ).ask(stream=True)
    assert (answer.status, answer.error["code"], answer.headers["retry-after"]) == (429, "rate_limited", "7")


async def test_heartbeats_are_chunks_and_a_late_error_is_a_frame(start):
    answer = await (await start({"s1": errors(500, after=35)})).ask(stream=True)
    beats = [at for at, event in answer.timed_events if event.get("choices", [{}])[0].get("delta") == {}]
    assert (answer.status, answer.status_at, beats, answer.error["code"]) == (
        200,
        10,
        [10, 20, 30],
        "all_workers_failed",
    )


async def test_a_direct_call_relays_reasoning_too_and_asks_no_one_else(start):
    gateway = await start({"big": says("no"), "s1": streams(1, chunk(reasoning="Hm."), 1, "Perth", ending())})
    answer = await gateway.ask(model="s1", stream=True)
    assert (answer.deltas("reasoning_content"), answer.deltas("content")) == ([(1, "Hm.")], [(2, "Perth")])
    assert [asked.body["model"] for asked in gateway.upstream.asked] == ["s1"]


async def test_a_direct_call_may_ask_for_several_choices(start):
    second = frame({"choices": [{"index": 1, "delta": {"content": "b"}, "finish_reason": "length"}]})
    answer = await (await start({"s1": streams("a", chunk("stop"), 5, second)})).ask(model="s1", n=2)
    assert [(c["message"]["content"], c["finish_reason"]) for c in answer.json["choices"]] == [
        ("a", "stop"),
        ("b", "length"),
    ]


async def test_a_slow_caller_gets_the_whole_reply(start):
    gateway = await start({"big": streams("Can", 1, "ber", 1, chunk(content="ra") + ending())})
    answer = await gateway.request(
        "POST", CHAT, {"model": "mesh", "messages": QUESTION, "stream": True}, reads_every=5
    )
    assert (answer.text, answer.finish_reason) == ("Canberra", "stop")


async def test_a_relay_that_starts_after_the_reply_has_ended_sends_it_as_it_was_examined(start):
    gateway = await start({"big": says("Hm.\n</think>\n\nCanberra", 1), "s1": says("Sydney", 2)})
    answer = await gateway.ask(stream=True)
    assert (answer.reasoning, answer.deltas("content")) == ("Hm.\n", [(1, "Canberra")])
    call = '<tool_call>{"name": "shell", "arguments": {"command": "ls"}}</tool_call>'
    gateway = await start({"big": says(f"Hm.</think>{call}", 1), "s1": says("Sydney", 2)})
    answer = await gateway.ask(stream=True, tools=[SHELL])
    assert (answer.text, len(answer.calls)) == ("", 1)
