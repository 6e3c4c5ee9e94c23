"""The official SDKs, over real sockets, get the same turns in every format."""

import json

import anthropic
import openai
import pydantic
import pytest

from tests.formats.sdks import SCHEMA, Chat, Messages, Responses
from tests.support.gateway import QUESTION, SHELL
from tests.support.scripts import RESET, calls, chunk, ending, errors, says, streams

every_format = pytest.mark.parametrize("wire", [Chat, Responses, Messages])
both_ways = pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
STATUS_ERRORS = (openai.APIStatusError, anthropic.APIStatusError)
PIXEL = "data:image/png;base64,iVBORw0KGgo="
THINKS = streams(chunk(reasoning_content="Not Sydney."), "Canb", 0.01, "erra 🦘", ending())


@pytest.fixture
def talk(serve, stack):
    """Starts a mixed mesh whose workers all follow one script, and a conversation with it."""

    async def talk(wire, script, streamed=False, key="unused", **sections):
        url, upstream = await serve(dict.fromkeys(("big", "s1", "s2"), script), **sections)
        conversation = wire(url, streamed, key)
        await stack.enter_async_context(conversation.client)
        return conversation, upstream

    return talk


def last_asked(upstream):
    return upstream.asked_of("big")[-1].body


def shell_user(body):
    """Two calls at once, then one written as text, and then a report of the three results."""
    results = [message["content"] for message in body["messages"] if message["role"] == "tool"]
    if not results:
        both = calls(("shell", {"command": "ls"}), ("shell", {"command": "echo 'é'"}))
        return streams(chunk(reasoning_content="Two at once."), "Looking.", *both.steps)
    if len(results) == 2:
        return says('<tool_call>{"name": "shell", "arguments": {"command": "pwd"}}</tool_call>')
    return says(", ".join(results))


@every_format
@both_ways
async def test_a_tool_loop_runs_to_its_end(talk, wire, streamed):
    conversation, upstream = await talk(wire, shell_user, streamed)
    replies = []
    for _ in range(3):
        replies.append(said := await conversation.ask(tools=[wire.shell]))
        conversation.give([(id_, f"{name} {given['command']}") for id_, name, given in said.calls])

    assert [(said.text, len(said.calls)) for said in replies] == [
        ("Looking.", 2),
        ("", 1),
        ("shell ls, shell echo 'é', shell pwd", 0),
    ]
    ids = [id_ for said in replies for id_, _, _ in said.calls]
    assert len(set(ids)) == 3
    sent = last_asked(upstream)
    _, first, *_ = history = sent["messages"]
    assert [m["role"] for m in history] == ["user", "assistant", "tool", "tool", "assistant", "tool"]
    assert (first["content"], first["reasoning_content"]) == ("Looking.", "Two at once.")
    assert [call["id"] for m in history for call in m.get("tool_calls") or ()] == ids
    assert [m["tool_call_id"] for m in history if m["role"] == "tool"] == ids
    assert sent["tools"] == [SHELL]
    assert all(len(asked.body["messages"]) == 1 for asked in upstream.asked_of("s1"))


@every_format
@both_ways
async def test_reasoning_is_kept_apart_and_usage_is_the_winners_alone(talk, wire, streamed):
    conversation, _ = await talk(wire, THINKS, streamed)
    said = await conversation.ask()
    assert (said.text, said.reasoning, said.cut_off) == ("Canberra 🦘", "Not Sydney.", False)
    assert said.tokens == (10, 5)


@every_format
@both_ways
async def test_a_reply_cut_off_by_the_cap_says_so(talk, wire, streamed):
    conversation, upstream = await talk(wire, says("Canb", finish_reason="length"), streamed)
    said = await conversation.ask(**{wire.cap: 17})
    assert (said.text, said.cut_off, last_asked(upstream)["max_tokens"]) == ("Canb", True, 17)


@both_ways
@pytest.mark.parametrize(
    "thinking", [anthropic.omit, {"type": "disabled"}, {"type": "adaptive", "display": "omitted"}], ids=str
)
async def test_messages_show_thinking_only_to_those_who_ask(talk, streamed, thinking):
    conversation, _ = await talk(Messages, THINKS, streamed)
    await conversation.ask(thinking=thinking)
    assert [block.type for block in conversation.history[-1]["content"]] == ["text"]


@pytest.mark.parametrize(
    ("wire", "image"),
    [
        (Chat, {"type": "image_url", "image_url": {"url": PIXEL}}),
        (Responses, {"type": "input_image", "image_url": PIXEL, "detail": "auto"}),
        (
            Messages,
            {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PIXEL[22:]}},
        ),
    ],
)
async def test_an_image_reaches_the_workers(talk, wire, image):
    conversation, upstream = await talk(wire, says("A dot."))
    conversation.history = [{"role": "user", "content": [image]}]
    assert (await conversation.ask()).text == "A dot."
    assert last_asked(upstream)["messages"][0]["content"] == [
        {"type": "image_url", "image_url": {"url": PIXEL}}
    ]


class City(pydantic.BaseModel):
    name: str


@every_format
async def test_structured_output_is_asked_for_and_parsed(talk, wire):
    conversation, upstream = await talk(wire, says('{"name": "Canberra"}'))
    client = conversation.client
    if wire is Chat:
        reply = await client.chat.completions.parse(model="mesh", messages=QUESTION, response_format=City)
        parsed = reply.choices[0].message.parsed
    elif wire is Responses:
        parsed = (await client.responses.parse(model="mesh", input=QUESTION, text_format=City)).output_parsed
    else:
        reply = await client.messages.parse(
            model="mesh", messages=QUESTION, max_tokens=50, output_format=City
        )
        parsed = reply.parsed_output
    wanted = last_asked(upstream)["response_format"]
    assert parsed == City(name="Canberra")
    assert (wanted["type"], wanted["json_schema"]["schema"]["required"]) == ("json_schema", ["name"])


@both_ways
async def test_namespace_custom_and_search_tools_come_back_as_they_were_offered(talk, streamed):
    patch = "--- a\n+++ b"
    made = [
        ("box__shell", {"command": "ls"}),
        ("patch", {"input": patch}),
        ("tool_search", {"query": "mail"}),
    ]
    conversation, upstream = await talk(Responses, calls(*made), streamed)
    tools = [
        {"type": "namespace", "name": "box", "description": "A sandbox.", "tools": [Responses.shell]},
        {
            "type": "custom",
            "name": "patch",
            "format": {"type": "grammar", "syntax": "regex", "definition": "-.*"},
        },
        {"type": "tool_search", "execution": "client", "parameters": {"type": "object"}},
        {"type": "web_search"},
    ]
    shell, custom, search = (await conversation.respond(tools=tools)).output
    assert (shell.type, shell.namespace, shell.name) == ("function_call", "box", "shell")
    assert (custom.type, custom.name, custom.input) == ("custom_tool_call", "patch", patch)
    assert (search.type, search.execution, search.arguments) == ("tool_search_call", "client", made[2][1])

    found = {"type": "function", "name": "send_mail", "parameters": SCHEMA}
    conversation.give([(shell.call_id, "notes.txt")])
    conversation.history += (
        {"type": "custom_tool_call_output", "call_id": custom.call_id, "output": "applied"},
        {"type": "tool_search_output", "call_id": search.call_id, "execution": "client", "tools": [found]},
    )
    await conversation.respond(tools=tools)
    sent = last_asked(upstream)
    _, assistant, *results = sent["messages"]
    functions = [call["function"] for call in assistant["tool_calls"]]
    assert [(function["name"], json.loads(function["arguments"])) for function in functions] == made
    assert [result["content"] for result in results] == ["notes.txt", "applied", "send_mail"]
    offered = {tool["function"]["name"]: tool["function"] for tool in sent["tools"]}
    assert list(offered) == ["box__shell", "patch", "tool_search", "send_mail"]
    assert offered["patch"]["description"].endswith("-.*")


@every_format
async def test_each_sdk_sends_its_key_in_its_own_header(talk, wire):
    conversation, upstream = await talk(wire, says("Canberra"), key="right", server={"api_keys": ["right"]})
    assert (await conversation.ask()).text == "Canberra"
    assert "right" not in str([asked.headers for asked in upstream.asked])
    conversation.client = conversation.client.with_options(api_key="wrong")
    with pytest.raises((openai.AuthenticationError, anthropic.AuthenticationError)):
        await conversation.ask()


@every_format
@both_ways
@pytest.mark.parametrize(
    ("script", "status", "code", "anthropic_type"),
    [
        (errors(500), 502, "all_workers_failed", "api_error"),
        (errors(429), 429, "rate_limited", "rate_limit_error"),
        (
            errors(400, "maximum context length is 99"),
            400,
            "context_length_exceeded",
            "invalid_request_error",
        ),
    ],
    ids=["502", "429", "overflow"],
)
async def test_an_early_error_has_its_status_and_the_formats_shape(
    talk, wire, streamed, script, status, code, anthropic_type
):
    conversation, _ = await talk(wire, script, streamed)
    with pytest.raises(STATUS_ERRORS) as raised:
        await conversation.ask()
    body = raised.value.response.json()
    assert (raised.value.status_code, body["error"]["code"], len(body["mesh"]["workers"])) == (
        status,
        code,
        3,
    )
    if wire is Messages:
        assert anthropic.types.ErrorResponse.model_validate(body).error.type == anthropic_type
    else:
        assert openai.types.ErrorObject.model_validate(body["error"]).code == raised.value.code


@every_format
async def test_a_stream_that_breaks_is_a_failure_to_the_sdk(talk, wire):
    # Many short waits give the gateway turns of the loop in which to relay, however slow the machine.
    conversation, _ = await talk(wire, streams("Canb", *[0.001] * 100, RESET), streamed=True)
    if wire is Responses:
        reply = await conversation.respond()
        assert (reply.status, reply.error.code) == ("failed", "server_error")
    else:
        with pytest.raises((openai.APIError, anthropic.APIStatusError), match="broke off"):
            await conversation.ask()


async def test_count_tokens_estimates_without_asking_a_worker(talk):
    conversation, upstream = await talk(Messages, says("Canberra"))
    count = conversation.client.messages.count_tokens
    plain = await count(model="mesh", messages=[{"role": "user", "content": "word" * 100}])
    more = await count(model="mesh", messages=QUESTION, system="word" * 100, tools=[Messages.shell])
    assert (plain.input_tokens, upstream.asked) == (101, [])
    assert more.input_tokens > 130
    with pytest.raises(anthropic.NotFoundError, match="The models are: mesh"):
        await count(model="claude", messages=QUESTION)
