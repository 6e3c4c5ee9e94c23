"""What Responses and Messages requests become for the workers, and what is refused."""

import copy

import msgspec
import pytest
from anthropic.types.beta import message_create_params
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.responses import response_create_params

from app.api.formats import messages_request, responses_request
from tests.formats.sdks import SCHEMA, Messages, Responses
from tests.support.gateway import QUESTION
from tests.support.scripts import says

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
PDF = {"type": "file", "file": {"filename": "a.pdf", "file_data": "data:application/pdf;base64,AAAA"}}
LOOK = {"id": "abcDEF123", "type": "function", "function": {"name": "shell", "arguments": '{"command":"ls"}'}}
# Both of the requests below say this.
HISTORY = [
    {"role": "system", "content": "Be brief.\n\nIt is Monday."},
    {"role": "user", "content": "Look."},
    {"role": "assistant", "content": "Yes.", "reasoning_content": "One.\n\nTwo.", "tool_calls": [LOOK]},
    {"role": "tool", "tool_call_id": "abcDEF123", "content": "found"},
    {"role": "user", "content": [IMAGE, PDF, {"type": "text", "text": "Go on."}]},
]
SETTINGS = {"model": "mesh", "temperature": 0.2, "enable_thinking": False, "mesh": {"quorum": 1}}
RESPONSES = SETTINGS | {
    "instructions": "Be brief.",
    "input": [
        {"role": "user", "content": [{"type": "input_text", "text": "Look."}]},
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "One."}], "content": None},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Yes."}]},
        {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": "Two."}]},
        {"type": "function_call", "call_id": "abcDEF123", "namespace": None, **LOOK["function"]},
        {
            "type": "function_call_output",
            "call_id": "abcDEF123",
            "name": None,
            "output": [
                {"type": "input_image", "image_url": IMAGE["image_url"]["url"], "detail": "original"},
                {"type": "input_text", "text": "found"},
                {"type": "input_file", **PDF["file"]},
            ],
        },
        {"role": "developer", "content": "It is Monday."},
        {"role": "user", "content": "Go on."},
        {"type": "additional_tools", "role": "developer", "tools": [Responses.shell]},
    ],
    "tools": [{"type": "web_search"}, {"type": "tool_search"}],
    "tool_choice": {"type": "function", "name": "shell"},
    "parallel_tool_calls": False,
    "max_output_tokens": 64,
    "reasoning": {"effort": "low", "summary": "auto"},
    "text": {"format": {"type": "json_schema", "name": "output", "schema": SCHEMA}, "verbosity": "low"},
    "store": False,
    "include": ["reasoning.encrypted_content"],
}
MESSAGES = SETTINGS | {
    "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
    "messages": [
        {"role": "user", "content": "Look."},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "One.", "signature": ""},
                {"type": "text", "text": "Yes."},
                {"type": "redacted_thinking", "data": "xyz"},
                {"type": "thinking", "thinking": "Two.", "signature": ""},
                {"type": "tool_use", "id": "abcDEF123", "name": "shell", "input": {"command": "ls"}},
            ],
        },
        {
            "role": "user",
            "content": [
                {
                    "type": "tool_result",
                    "tool_use_id": "abcDEF123",
                    "content": [
                        {
                            "type": "image",
                            "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"},
                        },
                        {"type": "tool_reference", "tool_name": "found"},
                        {
                            "type": "document",
                            "title": "a.pdf",
                            "source": {"type": "base64", "media_type": "application/pdf", "data": "AAAA"},
                        },
                    ],
                },
                {"type": "text", "text": "Go on."},
            ],
        },
        {
            "role": "system",
            "content": [
                {"type": "text", "text": "It is Monday."},
                {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": Messages.shell}},
                {"type": "tool_removal", "tool": {"type": "tool_reference", "name": "old"}},
            ],
        },
    ],
    "tools": [{"name": "old", "input_schema": SCHEMA}],
    "tool_choice": {"type": "tool", "name": "shell", "disable_parallel_tool_use": True},
    "max_tokens": 64,
    "thinking": {"type": "adaptive"},
    "output_config": {"effort": "low", "format": {"type": "json_schema", "schema": SCHEMA}},
    "metadata": {"user_id": "someone"},
}
SAMPLES = {"responses": RESPONSES, "messages": MESSAGES}
TRANSLATORS = {"responses": responses_request.translate, "messages": messages_request.translate}


def translated(wire, **fields):
    body = {"model": "mesh", "input" if wire == "responses" else "messages": QUESTION}
    return TRANSLATORS[wire](body | fields)[0]


@pytest.mark.parametrize("wire", SAMPLES)
def test_both_formats_become_the_same_chat_request(wire):
    request = translated(wire, **SAMPLES[wire])
    assert request.messages == HISTORY
    assert request.params == {
        "temperature": 0.2,
        "enable_thinking": False,
        "tool_choice": {"type": "function", "function": {"name": "shell"}},
        "parallel_tool_calls": False,
        "reasoning_effort": "low",
        "response_format": {"type": "json_schema", "json_schema": {"name": "output", "schema": SCHEMA}},
    }
    assert (list(request.toolbox.tools), request.token_cap) == (["shell"], 64)
    assert (request.overrides, request.after_tool_result) == ({"quorum": 1}, True)


def test_reasoning_left_over_from_a_broken_stream_is_no_message():
    thought = {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm."}]}
    assert translated("responses", input=[*QUESTION, thought]).messages == QUESTION


def test_a_long_namespaced_name_is_shortened_alike_in_tools_and_history():
    spaces = [{"type": "namespace", "name": first + "n" * 70, "tools": [Responses.shell]} for first in "ab"]
    call = {"type": "function_call", "call_id": "c", "namespace": spaces[1]["name"], "name": "shell"}
    request = translated("responses", tools=spaces, input=[*QUESTION, call])
    first, second = request.toolbox.tools
    assert (len(first), len(second)) == (64, 64)
    assert request.messages[-1]["tool_calls"][0]["function"]["name"] == second


@pytest.mark.parametrize(
    ("wire", "choice", "allowed", "required"),
    [
        ("messages", {"type": "auto"}, None, False),
        ("messages", {"type": "any"}, None, True),
        ("messages", {"type": "none"}, set(), False),
        ("responses", "required", None, True),
        (
            "responses",
            {"type": "allowed_tools", "mode": "auto", "tools": [Responses.shell]},
            {"shell"},
            False,
        ),
    ],
)
def test_tool_choice_reaches_the_guard(wire, choice, allowed, required):
    shell = Responses.shell if wire == "responses" else Messages.shell
    toolbox = translated(wire, tools=[shell], tool_choice=choice).toolbox
    assert (toolbox.allowed, toolbox.call_required) == (allowed, required)


@pytest.mark.parametrize(
    ("module", "params", "passed_on"),
    [
        (
            responses_request,
            response_create_params.ResponseCreateParamsBase,
            {"temperature", "top_p", "user", "parallel_tool_calls"},
        ),
        # The SDK sends these three as headers.
        (
            messages_request,
            message_create_params.MessageCreateParamsBase,
            {"betas", "user_profile_id", "workspace_id"},
        ),
    ],
)
def test_every_field_that_an_sdk_knows_has_been_decided_on(module, params, passed_on):
    """Any other would go to the workers, and a strict server refuses a field that chat does not have."""
    assert params.__annotations__.keys() - module._OWN_FIELDS == passed_on


def saying(*content):
    return [{"role": "user", "content": list(content)}]


@pytest.mark.parametrize(
    ("wire", "fields", "named"),
    [
        ("responses", {"previous_response_id": "resp_1"}, "previous_response_id is not supported: no state"),
        ("responses", {"conversation": "conv_1"}, "conversation"),
        ("responses", {"background": True}, "background"),
        ("responses", {"prompt": {"id": "pmpt_1"}}, "prompt"),
        ("responses", {"moderation": {"model": "m"}}, "moderation"),
        ("responses", {"input": []}, "input holds no message"),
        ("responses", {"input": [{"content": "Hi"}]}, "needs a role"),
        ("responses", {"input": [{"type": "item_reference", "id": "msg_1"}]}, "item_reference"),
        ("responses", {"input": [{"type": "compaction", "encrypted_content": "x"}]}, "compaction"),
        ("responses", {"input": saying({"type": "input_image", "file_id": "file_1"})}, "input_image"),
        ("responses", {"tools": [{"type": "code_interpreter"}]}, "code_interpreter"),
        ("responses", {"tools": [{"type": "function", "function": {"name": "f"}}]}, "needs a name"),
        ("responses", {"tool_choice": {"type": "web_search_preview"}}, "tool_choice"),
        ("responses", {"max_output_tokens": -5}, "max_output_tokens"),
        (
            "responses",
            {
                "tools": [
                    {"type": "function", "name": "box__shell"},
                    {"type": "namespace", "name": "box", "tools": [Responses.shell]},
                ]
            },
            "box__shell",
        ),
        ("messages", {"mcp_servers": [{"name": "mail"}]}, "mcp_servers"),
        ("messages", {"thread": {"type": "create"}}, "thread is not supported: no state"),
        ("messages", {"messages": []}, "messages holds no message"),
        ("messages", {"messages": [{"role": "tool", "content": "x"}]}, "messages[0].role"),
        ("messages", {"messages": saying({"type": "search_result", "source": "wiki"})}, "search_result"),
        ("messages", {"messages": saying({"type": "image", "source": {"type": "file"}})}, "image"),
        ("messages", {"messages": saying({"type": "tool_result", "content": 7})}, "tool_result"),
        (
            "messages",
            {"tools": [{"type": "web_search_20250305", "name": "web_search"}]},
            "web_search_20250305",
        ),
        (
            "messages",
            {"tools": [Messages.shell], "tool_choice": {"type": "tool", "name": "x"}},
            "tool_choice",
        ),
    ],
)
async def test_what_cannot_be_honoured_is_a_400_that_names_it(start, wire, fields, named):
    gateway = await start({"big": says("Canberra")})
    body = {"model": "mesh", "input" if wire == "responses" else "messages": QUESTION} | fields
    answer = await gateway.request("POST", f"/v1/{wire}", body)
    assert (answer.status, answer.error["type"], gateway.upstream.asked) == (400, "invalid_request_error", [])
    assert named in answer.error["message"]
    assert answer.json.get("type") == ("error" if wire == "messages" else None)


def places(value):
    """Each container within decoded JSON, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


PIECES = [parent[key] for parent, key in places(SAMPLES)]
KEYS = sorted({key for _, key in places(SAMPLES) if isinstance(key, str)})
ANY_JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize("wire", SAMPLES)
@settings(max_examples=400)
@given(data=st.data())
def test_any_json_gives_a_request_or_a_value_error(wire, data):
    """Wholly random JSON fails at the first field, so this damages a good request in a few places."""
    body = msgspec.json.decode(msgspec.json.encode(SAMPLES[wire]))
    for _ in range(data.draw(st.integers(1, 3))):
        spots = list(places(body))
        parent, key = spots[data.draw(st.integers(0, len(spots) - 1))]
        if data.draw(st.integers(0, 4)):
            parent[key] = copy.deepcopy(data.draw(ANY_JSON | st.sampled_from(PIECES)))
        else:
            del parent[key]
    try:
        request, _ = TRANSLATORS[wire](body)
    except ValueError:
        return
    assert msgspec.json.decode(request.encoded_messages) == request.messages != []
    assert request.high_token_estimate >= request.token_lower_bound
