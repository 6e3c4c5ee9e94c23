"""Replies and errors, as servers really write them."""

import json

import pytest

from app.chat.reply import Fault, Usage
from tests.support.gateway import QUESTION, SHELL
from tests.support.scripts import DONE, chunk, ending, errors, frame, replies_json, says, streams

pytestmark = pytest.mark.looptime


@pytest.mark.parametrize(
    ("words", "read_as"),
    [
        (["STOP", "eos", "end_turn", "stop_sequence", "COMPLETE", "function_call"], "stop"),
        (["MAX_TOKENS", "model_length", "model_context_window_exceeded"], "length"),
        (
            ["content_filter: PROHIBITED_CONTENT", "SPII", "guardrail_intervened", "sensitive"],
            "content_filter",
        ),
        (["network_error", "OTHER", "abort", "timeout", "stopped_by_error"], Fault.UPSTREAM_ERROR),
        (["function_call_filter: MALFORMED_FUNCTION_CALL"], Fault.BAD_TOOL_CALL),
        (["null"], Fault.BROKEN_OFF),
    ],
)
async def test_only_a_word_that_means_finished_finishes_a_reply(worker, words, read_as):
    for word in words:
        outcome = await worker(says("Half a", finish_reason=word)).ask()
        assert (outcome.fault if isinstance(read_as, Fault) else outcome.finish_reason) == read_as, word


@pytest.mark.parametrize("reason", ["content_filter", "length"])
async def test_a_reply_with_no_text_still_says_why(worker, reason):
    reply = await worker(streams(chunk(reasoning="Hm"), chunk(reason), ending("stop"))).ask()
    assert (reply.text, reply.finish_reason) == ("", reason)


@pytest.mark.parametrize(
    "tags", [("<thought>", "</thought>"), ("[THINK]", "[/THINK]"), ("<thinking>", "</thinking>")]
)
async def test_tagged_reasoning_is_set_apart_unless_the_prompt_asks_for_the_tag(worker, tags):
    text = f"{tags[0]}Not Sydney.{tags[1]}\nCanberra"
    thinker = worker(streams(*text, ending()))
    reply = await thinker.ask()
    assert (reply.reasoning, reply.text) == ("Not Sydney.", "Canberra")
    asking = [{"role": "system", "content": f"Start with {tags[0]}."}, *QUESTION]
    assert (await thinker.ask(messages=asking)).text == text


async def test_fields_of_an_odd_type_cost_no_reply(worker):
    usage = {"prompt_tokens": 3.0, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": 2.0}}
    odd = worker(
        streams(
            frame({"choices": [{"index": 0.0, "delta": {"content": "4"}, "logprobs": -0.1}], "usage": []}),
            chunk(reasoning={}, annotations="none"),
            ending(usage=usage | {"cost": 0.25}),
        )
    )
    assert (await odd.ask()).text == "4"
    assert odd.call.usage == Usage(3, 1, 4, {"cached_tokens": 2}, cost=0.25)
    assert (odd.call.usage.counts.cost, odd.call.usage_is_estimated) == (None, False)


async def test_an_emoji_split_across_chunks_is_whole(worker):
    def escaped(text):
        return b"data: %b\n\n" % json.dumps({"choices": [{"delta": {"content": text}}]}).encode()

    pieces = ["a\ud83d", "\ude42\ud83d", "\ude42 \\ud83d \ude42."]
    assert (await worker(streams(*map(escaped, pieces), ending())).ask()).text == "a🙂🙂 \\ud83d \ufffd."


@pytest.mark.parametrize(
    ("pieces", "whole"),
    [
        (["{}", '{"command":', '"pwd"}'], '{"command":"pwd"}'),
        (['{"command":"pwd"}', "{}"], '{"command":"pwd"}'),
        (['{"command":', '"pwd"}', '{"command":"pwd"}'], '{"command":"pwd"}'),
        (['{"a":', "{}", "}"], '{"a":{}}'),
        (['{"a":', "{}"], '{"a":{}'),
        (["{}", ""], "{}"),
    ],
)
async def test_arguments_are_joined_without_placeholders_or_repeats(worker, pieces, whole):
    deltas = [{"name": "shell"}, *({"arguments": piece} for piece in pieces)]
    script = streams(*(chunk(tool_calls=[{"index": 0, "function": each}]) for each in deltas), ending())
    assert [call.arguments for call in (await worker(script).ask(tools=[SHELL])).calls] == [whole]


async def test_reasoning_details_are_merged_by_type_and_index(worker):
    fragments = [
        {"type": "reasoning.text", "index": 0, "text": "Let me ", "signature": None},
        {"type": "reasoning.text", "index": 0, "text": "see."},
        {"type": "reasoning.text", "index": 0, "signature": "sig"},
        {"type": "reasoning.text", "index": 1, "text": "More."},
        {"type": "reasoning.encrypted", "index": 0, "id": "a", "data": "x"},
        {"type": "reasoning.encrypted", "index": 0, "id": "b", "data": "y"},
    ]
    reply = await worker(streams(*(chunk(reasoning_details=[each]) for each in fragments), ending())).ask()
    first = {"type": "reasoning.text", "index": 0, "text": "Let me see.", "signature": "sig"}
    assert reply.reasoning_details == (first, *fragments[3:])


async def test_citations_are_kept(worker):
    cited = {"type": "url_citation", "url_citation": {"url": "https://example.com", "start_index": 0}}
    reply = await worker(streams(chunk(content="4", annotations=[cited]), ending())).ask()
    assert reply.annotations == (cited,)


async def test_only_tokens_count_as_writing(worker):
    empty_call = chunk(tool_calls=[{"index": 0, "function": {"arguments": ""}}])
    idle = worker(streams(b": ping\n\n", chunk(role="assistant", content=""), empty_call, chunk(), ending()))
    await idle.ask()
    assert idle.call.draft.chars == 0
    arguments = chunk(tool_calls=[{"index": 0, "function": {"arguments": "{}"}}])
    busy = worker(
        streams(chunk(reasoning="a"), chunk(reasoning_details=[{"text": "b"}]), arguments, ending())
    )
    await busy.ask()
    assert busy.call.draft.chars == 4


async def test_a_reply_being_gathered_is_counted(worker):
    token = chunk(content="a", logprobs={"content": [{"token": "a", "top_logprobs": [{"token": "b"}] * 20}]})
    heavy = worker(streams(*[token] * 100, b"data: " + b"x" * 10**6, chunk("stop") + DONE))
    seen = []
    await heavy.ask(on_read=lambda: seen.append(heavy.call.held_bytes))
    assert 100 * len(token) < seen[99] < 10**6 < seen[100]


@pytest.mark.parametrize("kind", ["application/json; charset=utf-8", "text/plain"])
async def test_a_server_that_cannot_stream_is_not_asked_to(worker, kind):
    calls = [{"id": f"c{n}", "function": {"name": "shell", "arguments": "{}"}} for n in range(2)]
    whole = {"choices": [{"message": {"content": "4", "tool_calls": calls}, "finish_reason": "tool_calls"}]}
    plain = worker(replies_json(whole, content_type=kind), stream=False)
    reply = await plain.ask(stream=True, stream_options={"include_usage": True})
    assert (reply.text, len(reply.calls)) == ("4", 2)
    assert plain.sent == [{"model": "m", "stream": False, "messages": QUESTION}]


@pytest.mark.parametrize(
    ("status", "message", "fault", "context"),
    [
        (
            400,
            "Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens).",
            "no_room",
            8186,
        ),
        (
            400,
            "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
            "no_room",
            8192,
        ),
        (
            422,
            "`inputs` tokens + `max_new_tokens` must be <= 4097. Given: 5000 `inputs` tokens",
            "no_room",
            4097,
        ),
        (413, "Request too large for model `m` on tokens per minute (TPM): Limit 6000", "no_room", None),
        (429, "Request too large for m. The input or output tokens must be reduced.", "no_room", None),
        (403, "Request blocked: prompt injection patterns detected", "refused", None),
        (403, "Violated guardrail policy", "refused", None),
        (500, "cannot identify image file <_io.BytesIO object>", "refused", None),
        (500, "failed to process inputs: image: unknown format", "refused", None),
        (400, "tool_use_failed", "bad_tool_call", None),
        (403, "This key has no access to the model", "unauthorized", None),
        (402, "Insufficient credits", "unauthorized", None),
        (429, "Too many requests to process images", "throttled", None),
        (500, "CUDA out of memory", "upstream_error", None),
    ],
)
async def test_a_failure_that_is_the_requests_own_is_told_from_the_workers(
    worker, status, message, fault, context
):
    failure = await worker(errors(status, message, retry_after=5)).ask()
    assert (failure.fault, failure.context_length) == (fault, context)
    assert failure.retry_after_s == (5 if fault == "throttled" else None)


@pytest.mark.parametrize(
    ("error", "fault"),
    [
        (
            "This endpoint's maximum context length is 8192 tokens. However, you requested about 9500 tokens "
            "(8000 of text input, 1500 of image input).",
            "no_room",
        ),
        ("failed to process image: the request exceeds the available context size", "no_room"),
        ("too many tokens: total number of tokens in the prompt cannot exceed 4081", "no_room"),
        ("Prompt exceeds max length", "no_room"),
        ("No endpoints found that support image input", "refused"),
        (
            "[{'type': 'missing', 'loc': ('body', 'messages'), 'input': 'Mind the context length.'}]",
            "refused",
        ),
        ("Failed to parse input at pos 0: the prompt is too long", "refused"),
    ],
)
async def test_an_overflow_is_known_beside_an_image_and_not_from_a_quotation(worker, error, fault):
    assert (await worker(errors(400, error)).ask()).fault == fault


async def test_reasoning_that_is_counted_in_the_total_alone_is_paid_for(start):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 1100}
    priced = {"s1": {"price": {"input": 0, "output": 1000}}}
    mesh = (await (await start({"s1": says("4", usage=usage)}, workers=priced)).ask()).mesh
    assert (mesh["total_tokens"], mesh["cost"]) == (1100, 1)


async def test_a_whole_reply_is_read_beside_an_empty_delta_and_a_streamed_one_only_once(worker):
    def both(delta, message, finish_reason=None):
        choice = {"delta": {"content": delta}, "message": {"content": message}}
        return {"choices": [choice | {"finish_reason": finish_reason}]}

    assert (await worker(replies_json(both("", "42", "stop")), stream=False).ask()).text == "42"
    frames = map(frame, [both("4", "4"), both("2", "42"), both("", "42", "stop")])
    assert (await worker(streams(*frames)).ask()).text == "42"


@pytest.mark.parametrize(
    ("options", "body"), [({"caller": "another key"}, {}), ({}, {"response_format": {"type": "json_object"}})]
)
async def test_how_replies_open_is_learnt_apart_for_each_key_and_kind_of_request(worker, options, body):
    texts = iter(["Hm.</think>4", "Hm.</think>4", '{"half":', "Hm.</think>4"])

    def script(_):
        return says(text := next(texts), finish_reason="stop" if text.endswith("4") else "length")

    thinker = worker(script)
    for _ in range(2):
        await thinker.ask()
    assert (await thinker.ask(options, **body)).text == '{"half":'
    await thinker.ask()
    assert thinker.call.draft.take() == ("Hm.", "4")
