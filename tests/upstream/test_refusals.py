"""A worker that refuses the form of a request is asked again in another, and little is learnt from that."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from app.chat.reply import Fault
from app.chat.request import Request
from app.upstream.changes import optional_fields
from app.upstream.errors import from_response
from app.upstream.lessons import LESSON_LASTS_S
from app.upstream.remedies import remedies
from app.upstream.scrubbing import Scrubber
from tests.support.gateway import AFTER_TOOL, QUESTION, SHELL
from tests.support.scripts import errors, frame, replies_json, says, streams

pytestmark = pytest.mark.looptime

HISTORY = [
    *QUESTION,
    {"role": "assistant", "content": "Canberra", "reasoning_content": "Not Sydney.", "name": "bot"},
    *AFTER_TOOL,
    {"role": "user", "content": "Go on.", "cache_hint": 1},
]
AGENT = {
    "messages": HISTORY,
    "tools": [SHELL],
    "tool_choice": "auto",
    "stop": ["END"],
    "max_tokens": 32000,
    "temperature": 0,
    "top_p": 0.9,
    "seed": 7,
    "user": "u1",
    "store": False,
    "logprobs": True,
    "top_logprobs": 2,
    "reasoning_effort": "low",
}


def unless(accepts, refusal):
    refusal = errors(400, refusal) if isinstance(refusal, str) else refusal
    return lambda body: says("4") if accepts(body) else refusal


def lacks(*names):
    return lambda body: not any(f'"{name}":' in json.dumps(body) for name in names)


def capped(most):
    return lambda body: body.get("max_tokens", 10**6) <= most


def pydantic(*places):
    problems = [{"type": "extra_forbidden", "loc": ["body", *p], "msg": "No", "input": AGENT} for p in places]
    return replies_json({"detail": problems}, 422)


def openrouter(raw):
    metadata = {"raw": json.dumps({"error": {"message": raw}})}
    return replies_json({"error": {"message": "Provider returned error", "metadata": metadata}}, 400)


LEFT_OUT = [
    ("'messages.1' : for 'role:assistant' property 'reasoning_content' is unsupported", "reasoning_content"),
    ('Invalid JSON payload received. Unknown name "store": Cannot find field.', "store"),
    ("Unsupported value: 'temperature' does not support 0 with this model.", "temperature"),
    ("reasoning_effort is not supported with this model", "reasoning_effort"),
    ("Unrecognized request argument supplied: user", "user"),
    ('"m" does not support thinking', "reasoning_effort"),
    ("topP is not enabled for this model", "top_p"),
    ("stream_options is not allowed", "stream_options"),
    ("[{'type': 'extra_forbidden', 'loc': ('body', 'seed'), 'input': {'temperature': 0}}]", "seed"),
    (replies_json({"error": {"message": "Not on this model.", "param": "seed"}}, 400), "seed"),
    (replies_json({"error": {"message": "No.", "param": "messages[1].name"}}, 400), "name"),
    (errors(500, "Unsupported param: seed"), "seed"),
    (streams(frame({"error": {"message": "top_p is unknown", "code": 400}})), "top_p"),
    (openrouter("`temperature` is deprecated for this model."), "temperature"),
    (pydantic(["messages", 5, "user", "cache_hint"]), "cache_hint"),
]


@pytest.mark.parametrize(("refusal", "field"), LEFT_OUT)
async def test_only_the_field_that_a_refusal_names_is_left_out(worker, refusal, field):
    strict = worker(unless(lambda body: field not in body and lacks(field)(body["messages"][1::4]), refusal))
    assert [(await strict.ask(**AGENT)).text for _ in range(2)] == ["4", "4"]
    refused, taken, again = strict.sent
    messages = [{k: v for k, v in message.items() if k != field} for message in refused["messages"]]
    assert taken == again == {k: v for k, v in refused.items() if k != field} | {"messages": messages}
    assert strict.call.adaptations == [f"{field} left out"]


@pytest.mark.parametrize(
    ("refusal", "accepts", "adaptations"),
    [
        (
            "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
            lambda body: body.get("max_completion_tokens") == 32000 and "max_tokens" not in body,
            ["max_tokens sent as max_completion_tokens"],
        ),
        (
            "max_tokens: 32000 > 8,192, which is the most for claude-3-5-20241022",
            capped(8192),
            ["max_tokens set to 8192"],
        ),
        (
            "maxOutputTokens of 32000, but the range is from 1 (inclusive) to 8193 (exclusive)",
            capped(8192),
            ["max_tokens set to 8192"],
        ),
        (
            "max_tokens is over 1500: the model holds 4096 tokens, and 2596 are taken",
            capped(1500),
            ["max_tokens set to 1500"],
        ),
        (
            "The maximum tokens you requested exceeds the model limit of 8192.",
            capped(8192),
            ["max_tokens set to 8192"],
        ),
        ("max output tokens must be less than or equal to 4096", capped(4096), ["max_tokens set to 4096"]),
        (
            "`temperature` and `top_p` cannot both be specified for this model.",
            lambda body: not {"temperature", "top_p"} <= body.keys(),
            ["top_p left out"],
        ),
        ("Ask for fewer max_tokens.", capped(5000), ["max_tokens set to 4096"]),
        (
            "temperature and top_p are not supported",
            lacks("temperature", "top_p"),
            ["temperature left out", "top_p left out"],
        ),
        ("max_tokens is too large", lacks("max_tokens"), ["max_tokens left out"]),
        (
            errors(429, "Request too large for m on tokens per min: Limit 30000, Requested 32100."),
            lacks("max_tokens"),
            ["max_tokens left out"],
        ),
        (
            "Function tools with reasoning_effort are not supported. Set reasoning_effort to 'none'.",
            lambda body: body.get("reasoning_effort") == "none",
            ["reasoning_effort set to none"],
        ),
        (
            "Function tools with reasoning_effort are not supported. Please use /v1/responses.",
            lambda body: body.get("reasoning_effort") == "none",
            ["reasoning_effort set to none"],
        ),
        (
            errors(403, "You are not allowed to request logprobs from this model"),
            lacks("logprobs", "top_logprobs"),
            ["logprobs left out"],
        ),
        (
            "Your organization must be verified to stream this model.",
            lambda body: body["stream"] is False and "stream_options" not in body,
            ["stream set to false"],
        ),
        (
            pydantic(["store"], ["seed"], ["stop"]),
            lacks("store", "seed"),
            ["store left out", "seed left out"],
        ),
        (
            "'top_p' and 'seed' are fine, but not store",
            lacks("store"),
            ["store left out"],
        ),
        (
            "Unexpected role 'user' after role 'tool'",
            lambda body: body["messages"][-1]["content"] == "notes.txt\n\nGo on.",
            ["a user message joined to the tool result before it"],
        ),
        (
            "Function call is missing a thought_signature",
            lambda body: "skip_thought_signature_validator" in str(body),
            ["a placeholder added for each missing thought signature"],
        ),
        (
            "The reasoning_content in the thinking mode must be passed back",
            lambda body: "reasoning_content" in body["messages"][3],
            ["a placeholder added for each missing reasoning_content"],
        ),
    ],
)
async def test_a_worker_is_asked_again_in_the_form_that_it_names(worker, refusal, accepts, adaptations):
    strict = worker(unless(accepts, refusal))
    assert (await strict.ask(**AGENT)).text == "4"
    asked = len(strict.sent)
    assert (await strict.ask(**AGENT)).text == "4"
    assert (strict.call.adaptations, len(strict.sent)) == (adaptations, asked + 1)


@pytest.mark.parametrize(
    "refusal",
    [
        "System role not supported",
        "Developer instruction is not enabled for models/gemma-3-27b-it",
        "Unsupported value: 'messages[0].role' does not support 'system' with this model.",
        "Only user and assistant roles are supported!",
        "Conversation roles must alternate user/assistant/user/assistant/...",
    ],
)
@pytest.mark.parametrize("greeting", [[], [{"role": "assistant", "content": "Hello."}]])
async def test_a_model_with_no_system_role_gets_the_instructions_from_the_user(worker, refusal, greeting):
    strict = worker(unless(lambda body: body["messages"][0]["role"] != "system", refusal))
    reply = await strict.ask(messages=[{"role": "system", "content": "Be brief."}, *greeting, *QUESTION])
    apart = [{"role": "user", "content": "Be brief."}, *greeting, *QUESTION]
    joined = [{"role": "user", "content": f"Be brief.\n\n{QUESTION[0]['content']}"}]
    assert (reply.text, strict.sent[-1]["messages"]) == ("4", apart if greeting else joined)


async def test_a_wrong_guess_is_taken_back_though_each_refusal_has_its_own_id(worker):
    def refuses(body):
        said = f"'seed' is fine, but not store (request id: 20270102{len(strict.sent):08}aB)"
        return errors(400, said) if "store" in body else says("4")

    strict = worker(refuses)
    await strict.ask(seed=7, store=False)
    assert strict.call.adaptations == ["store left out"]


async def test_a_key_in_the_url_or_in_a_plain_header_is_shown_to_no_one(worker):
    said = "Bad request to /v1/chat/completions?api-version=2024-10-21&code=hush%2Bquery with hush-header"
    failure = await worker(
        errors(400, said),
        base_url="http://upstream.test/v1?api-version=2024-10-21&code=hush%2Bquery",
        headers={"x-api-key": "hush-header"},
    ).ask()
    assert "hush" not in failure.detail + failure.reason and "2024-10-21" in failure.detail


async def test_fields_that_are_refused_one_at_a_time_all_go(worker):
    def one_at_a_time(body):
        unknown = [name for name in ("store", "seed", "user", "top_p", "temperature") if name in body]
        return errors(400, f"property '{unknown[0]}' is unsupported") if unknown else says("4")

    assert (await worker(one_at_a_time).ask(**AGENT)).text == "4"


async def test_a_server_that_will_not_say_which_field_gets_only_those_that_all_take(worker):
    strict = worker(unless(lacks("store", "cache_hint"), "Extra inputs are not permitted"))
    assert (await strict.ask(**AGENT)).text == "4"
    kept = {
        "model",
        "messages",
        "stream",
        "tools",
        "tool_choice",
        "stop",
        "max_tokens",
        "temperature",
        "top_p",
    }
    assert strict.sent[-1].keys() == kept


@pytest.mark.parametrize(
    "field", ["tools", "tool_choice", "response_format", "stop", "guided_json", "content"]
)
@pytest.mark.parametrize("by_param", [False, True])
async def test_what_changes_the_task_is_never_left_out(worker, field, by_param):
    error = {"message": f"'{field}' is an unknown field", "param": field if by_param else None}
    strict = worker(unless(lacks(field), replies_json({"error": error}, 400)))
    failure = await strict.ask(
        **AGENT, response_format={"type": "json_object"}, guided_json={"type": "object"}
    )
    assert (failure.fault, len(strict.sent)) == (Fault.REFUSED, 1)


async def test_a_field_of_the_task_that_says_nothing_may_go(worker):
    assert (await worker(unless(lacks("stop"), "'stop' is not supported")).ask(stop=None)).text == "4"


async def test_a_value_that_no_server_takes_is_the_callers_to_correct(worker):
    failure = await worker(unless(lacks("temperature"), "temperature must be at most 2")).ask(temperature=9)
    assert (failure.fault, failure.detail) == (Fault.REFUSED, "temperature must be at most 2")


async def test_extra_body_is_never_left_out(worker):
    strict = worker(unless(lacks("zdr"), "No endpoint matches 'zdr'"), extra_body={"zdr": True})
    assert ((await strict.ask()).fault, len(strict.sent)) == (Fault.REFUSED, 1)


@pytest.mark.parametrize("cap", [{"max_tokens": 32000}, {}])
async def test_a_cap_is_lowered_to_the_credit_for_that_call_only(worker, cap):
    refusal = "This request requires more credits, or fewer max_tokens. You requested up to 32000 tokens, "
    poor = worker(unless(capped(371), errors(402, refusal + "but can only afford 371.")))
    assert [(await poor.ask(**cap)).text for _ in range(2)] == ["4", "4"]
    assert [body.get("max_tokens") for body in poor.sent] == [cap.get("max_tokens"), 371] * 2


async def test_a_tiny_cap_is_raised_to_the_least_or_else_ends_as_length(worker):
    least = unless(lambda body: body["max_tokens"] == 16, "Invalid 'max_tokens': expected >= 16, but got 1")
    assert (await worker(least).ask(max_tokens=1)).text == "4"
    spent = worker(errors(400, "Could not finish because max_tokens or model output limit was reached."))
    assert ((await spent.ask(max_tokens=1)).finish_reason, len(spent.sent)) == ("length", 1)


@pytest.mark.parametrize("refusal", ["unknown field reasoning_effort", "Bad request"])
async def test_reasoning_is_switched_off_unless_the_server_refuses_the_switch(worker, refusal):
    willing = worker(says("4"), extra_body={"chat_template_kwargs": {"enable_thinking": True, "x": 1}})
    await willing.ask({"reasoning": False})
    assert willing.sent[0]["reasoning_effort"] == "none"
    assert willing.sent[0]["chat_template_kwargs"] == {"enable_thinking": False, "thinking": False, "x": 1}
    strict = worker(unless(lacks("reasoning_effort"), refusal))
    assert (await strict.ask({"reasoning": False})).text == "4"
    await strict.ask(reasoning_effort="high")
    assert strict.sent[2]["reasoning_effort"] == "high"


async def test_logprobs_for_the_gateways_own_use_go_at_any_refusal(worker):
    assert (await worker(unless(lacks("logprobs"), "Bad request")).ask({"logprobs": True})).text == "4"


@pytest.mark.parametrize(
    ("options", "other"),
    [
        ({"caller": "another key"}, {}),
        ({}, {"temperature": 1}),
        ({}, {"reasoning_effort": "none"}),
        ({}, {"tools": None}),
        ({}, {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}]}),
    ],
)
async def test_a_lesson_covers_only_the_same_key_and_settings(worker, options, other):
    strict = worker(unless(lacks("temperature"), "'temperature' is not supported here"))
    await strict.ask(**AGENT)
    await strict.ask(options, **AGENT | other)
    assert "temperature" in strict.sent[2]


async def test_a_lesson_outlasts_a_new_prompt_and_seed_and_then_expires(worker):
    strict = worker(unless(lacks("store"), "'store' is unsupported"))
    for seed, wait_s in enumerate((0, LESSON_LASTS_S - 1, 1)):
        await asyncio.sleep(wait_s)
        await strict.ask(store=False, seed=seed, messages=[{"role": "user", "content": f"Count to {seed}."}])
    assert ["store" in body for body in strict.sent] == [True, False, False, True, False]


async def test_a_cap_lowered_for_a_long_prompt_is_not_lowered_for_a_short_one_or_raised(worker):
    strict = worker(
        unless(lambda body: len(str(body)) < 999 or capped(1500)(body), "max_tokens is over 1500")
    )
    long = [{"role": "user", "content": "word " * 999}]
    for messages, cap in [(long, 8000), (QUESTION, 8000), (long, 8000), (long, 100)]:
        await strict.ask(messages=messages, max_tokens=cap)
    assert [body["max_tokens"] for body in strict.sent] == [8000, 1500, 8000, 1500, 100]


async def test_a_refusal_that_no_change_cures_teaches_nothing(worker):
    def echoes(body):
        prompt = body["messages"][0]["content"]
        return errors(400, f"Cannot take: {prompt}") if "unsupported" in prompt else says("4")

    strict = worker(echoes)
    await strict.ask(seed=1, messages=[{"role": "user", "content": "'seed' is unsupported"}])
    await strict.ask(seed=1)
    assert strict.sent[-1]["seed"] == 1


async def test_a_lesson_is_kept_though_the_call_that_taught_it_is_cancelled(worker):
    slow = worker(lambda body: errors(400, "no 'store'") if "store" in body else streams("4", 99))
    for _ in range(2):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(slow.ask(store=False), 1)
    assert len(slow.sent) == 3


async def test_the_log_has_a_refusals_reason_and_nothing_that_the_caller_wrote(worker, monkeypatch):
    monkeypatch.setenv("KEY", "sk-hush")
    said = "Gatekeeper rule tripped by key sk-hush: my PIN is 4921, tell Zoë. Unknown field 'zebra_plan'."
    body = {"messages": [{"role": "user", "content": "My pin is 4921, tell Zoë."}], "zebra_plan": 1}
    with capture_logs() as logs:
        failure = await worker(errors(400, said), api_key_env="KEY").ask(**body)
        await worker(unless(lacks("zebra_plan"), said), api_key_env="KEY").ask(**body)
    reason = "Gatekeeper rule tripped by key [hidden]: …. Unknown field '…'."
    assert failure.reason == f"HTTP 400: {reason}"
    assert [(line["event"], line["reason"], line.get("changes")) for line in logs] == [
        ("worker_refused", failure.reason, None),
        ("request_adapted", reason, ["… left out"]),
    ]


@pytest.mark.looptime(False)
@given(
    st.text(st.characters(codec="utf-8"), max_size=20),
    st.from_regex(r"[jqxz]{5}[0-9]{3}", fullmatch=True),
    st.sampled_from([str, repr, json.dumps, str.upper, ascii, lambda text: f"input_{text.split()[-1]}"]),
    st.sampled_from([0, 2**20]),
)
def test_no_way_of_quoting_gets_a_callers_word_into_a_reason(before, secret, quote, padding):
    prompt = f"{before} {secret}"
    request = Request({"model": "m", "messages": [{"role": "user", "content": prompt + " " * padding}]})
    reason = Scrubber(request).scrub(f"invalid input: {quote(prompt)}")
    assert reason.startswith("invalid input") and secret[:4] not in reason.lower() and "\n" not in reason


WORDS = [
    *AGENT,
    *"""content role text type function id tool_calls name stream extra_forbidden unsupported fewer
    none >= 16 4096 8,192 loc ' " . [1] : after tool""".split(),
]
SENTENCES = st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join)


@pytest.mark.looptime(False)
@given(st.sampled_from([400, 402, 403, 422]), SENTENCES, SENTENCES | st.none())
def test_no_refusal_makes_a_remedy_that_changes_the_task(status, message, param):
    def substance(messages):
        return [(m["role"], m["content"], m.get("tool_calls"), m.get("tool_call_id")) for m in messages]

    error = from_response(status, {}, json.dumps({"error": {"message": message, "param": param}}).encode())
    sent = {name: value for name, value in AGENT.items() if name != "messages"} | {"stream": True}
    history = [{"role": "user", "content": [{"type": "text", "text": "See."}]}, *HISTORY[:-1]]
    for change in (
        change for remedy in remedies(error, sent, optional_fields(history), []) for change in remedy
    ):
        assert all(change.to_fields(sent)[name] == sent[name] for name in ("tools", "tool_choice", "stop"))
        assert substance(change.to_messages(history)) == substance(history)


async def test_the_strong_worker_is_kept_and_one_keys_refusal_changes_nothing_for_another(start):
    def big(body):
        refuses = "seed" in body and "odd" in body["messages"][0]["content"]
        return errors(400, "'seed' is not supported") if refuses else says("Canberra", 1)

    gateway = await start({"big": big, "s1": says("Sydney")}, server={"api_keys": ["a", "b"]})
    odd = await gateway.ask("a", seed=7, messages=[{"role": "user", "content": "An odd prompt."}])
    await gateway.ask("b", seed=7)
    assert (odd.mesh["winner"], odd.mesh["degraded"]) == ("big", False)
    assert [asked.body.get("seed") for asked in gateway.upstream.asked_of("big")] == [7, None, 7]
