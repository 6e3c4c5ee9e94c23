"""Prompts that do not fit, and token caps."""

import pytest

from tests.support.scripts import errors, frame, replies_json, says, streams

pytestmark = pytest.mark.looptime

LONG = [{"role": "user", "content": "many words " * 1000}]


def contexts(**lengths):
    return {name: {"context_length": length} for name, length in lengths.items()}


def is_overflow(answer, tokens):
    return (answer.status, answer.error["code"]) == (400, "context_length_exceeded") and (
        f"maximum context length is {tokens} tokens" in answer.error["message"]
    )


async def test_a_mesh_advertises_its_strong_workers_context_or_with_no_gap_the_largest(start):
    gateway = await start(
        {"big": says("4"), "s1": says("4"), "s2": says("4")},
        workers=contexts(big=8000, s1=1000, s2=32000),
        meshes={"light": {"workers": ["s1", "s2"]}},
    )
    listed = {
        m["id"]: (m["context_length"], m["meta"]["n_ctx"])
        for m in (await gateway.get("/v1/models")).json["data"]
    }
    assert listed == {
        name: (n, n)
        for name, n in [("mesh", 8000), ("light", 32000), ("big", 8000), ("s1", 1000), ("s2", 32000)]
    }


@pytest.mark.parametrize("messages", [LONG, [{"role": "user", "content": "x" * 6000}]])
async def test_a_worker_that_cannot_hold_the_prompt_is_skipped(start, messages):
    gateway = await start({"big": says("4"), "s1": says("5")}, workers=contexts(big=8000, s1=1000))
    assert (await gateway.ask(messages=messages)).statuses == {"big": "answered", "s1": "skipped"}
    assert not gateway.upstream.asked_of("s1")


async def test_a_prompt_too_long_for_the_strong_worker_or_for_all_is_an_overflow(start):
    gateway = await start({"big": says("4"), "s1": says("5")}, workers=contexts(big=1000, s1=8000))
    assert is_overflow(await gateway.ask(messages=LONG, stream=True), 1000)
    assert not gateway.upstream.asked
    gateway = await start({"s1": says("4"), "s2": says("5")}, workers=contexts(s1=1000, s2=1500))
    assert is_overflow(await gateway.ask(messages=LONG), 1500)


@pytest.mark.parametrize(
    "script",
    [
        replies_json(
            {"error": {"message": "the request exceeds the available context size", "n_ctx": 2048}}, 400
        ),
        errors(400, "This model's maximum context length is 2048 tokens. However, you requested 3000."),
        streams(
            frame({"error": {"message": "The model is loaded with a context length of only 2048 tokens"}})
        ),
        replies_json([{"error": {"message": "prompt is too long: 3000 tokens > 2048 maximum"}}], 400),
    ],
)
async def test_an_overflow_that_the_strong_worker_reports_is_passed_on(start, script):
    assert is_overflow(
        await (await start({"big": script, "s1": says("4")})).ask(messages=LONG, stream=True), 2048
    )


async def test_overflow_wording_never_reaches_a_502(start):
    answer = await (
        await start({"s1": errors(400, "maximum context length is 99 tokens"), "s2": errors(500)})
    ).ask()
    assert answer.status == 502 and "context" not in answer.body


@pytest.mark.parametrize("workers", [contexts(big=4000), {}])
async def test_a_large_cap_on_a_short_prompt_is_no_overflow(start, workers):
    def counts_the_cap(body):
        too_much = body.get("max_tokens", 0) + 20 > 4000
        return errors(400, "This model's maximum context length is 4000 tokens") if too_much else says("4")

    assert (await (await start({"big": counts_the_cap}, workers=workers)).ask(max_tokens=32000)).text == "4"


async def test_an_image_is_not_counted_by_its_bytes_and_a_worker_that_refuses_it_drops_out(start):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 100_000}}
    messages = [{"role": "user", "content": [{"type": "text", "text": "What is it?"}, image]}]
    gateway = await start(
        {"big": says("A cat"), "s1": errors(500, "image input is not supported")}, workers=contexts(big=4000)
    )
    for _ in range(6):
        assert (await gateway.ask(messages=messages)).statuses == {"big": "answered", "s1": "failed"}
    assert gateway.upstream.asked[0].body["messages"] == messages


@pytest.mark.parametrize(
    "script",
    [
        errors(500, "Failed to parse input at pos 12: The maximum context length of a model is"),
        errors(500, "Out of memory. Try a smaller context size or context length."),
        replies_json(
            {"detail": [{"type": "extra_forbidden", "input": "It exceeds the context window."}]}, 422
        ),
    ],
)
async def test_an_error_that_only_mentions_the_context_is_no_overflow(start, script):
    assert (await (await start({"big": script, "s1": says("4")})).ask()).text == "4"


async def test_a_server_that_counts_exactly_its_context_has_trimmed_the_prompt(start):
    trimmed = says("4", usage={"prompt_tokens": 4096, "completion_tokens": 1})
    assert is_overflow(await (await start({"big": trimmed}, workers=contexts(big=4096))).ask(), 4096)


@pytest.mark.parametrize("text", ["東京" * 5000, "1234567890" * 1500], ids=["wide", "digits"])
async def test_dense_text_counts_for_more(start, text):
    gateway = await start({"big": says("4")}, workers=contexts(big=4096))
    assert is_overflow(await gateway.ask(messages=[{"role": "user", "content": text}]), 4096)


@pytest.mark.parametrize(
    "refusal",
    [
        "max_tokens is too large: 32000. This model supports at most 8192 completion tokens.",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192] (model-2025-01)",
    ],
)
async def test_a_cap_above_what_a_worker_can_write_is_lowered(start, refusal):
    gateway = await start(
        {"big": lambda body: errors(400, refusal) if body["max_tokens"] > 8192 else says("4")}
    )
    for cap in (32000, 32000, 50):
        assert (await gateway.ask(max_tokens=cap)).text == "4"
    assert [asked.body["max_tokens"] for asked in gateway.upstream.asked] == [32000, 8192, 8192, 50]
