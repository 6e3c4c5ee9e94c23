"""Bad input gets a clear error."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.api.formats.chat import ChatExchange
from app.chat.limits import MAX_BODY_BYTES
from tests.support.gateway import CHAT, QUESTION, SHELL
from tests.support.generators import json_values
from tests.support.scripts import says

pytestmark = pytest.mark.looptime


@pytest.fixture
async def gateway(start):
    return await start({"big": says("4"), "s1": says("4")})


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"messages": []}, "messages"),
        ({"messages": "hi"}, "messages"),
        ({"messages": [{"role": "robot", "content": "hi"}]}, "messages[0].role"),
        ({"messages": [{"role": "user", "content": 5}]}, "messages[0].content"),
        ({"messages": [{"role": "user"}]}, "content"),
        ({"functions": [{"name": "f"}]}, "send them as tools"),
        ({"model": None}, "model"),
        ({"stream": "yes"}, "stream"),
        ({"n": 2}, "n cannot be above 1"),
        ({"max_tokens": 1.5}, "max_tokens"),
        ({"tools": [{"type": "function"}]}, "tools[0]"),
        ({"tools": [SHELL] * 2000}, "limit of 1024 tools"),
        ({"tools": [SHELL], "tool_choice": {"function": {"name": "other"}}}, "tool_choice"),
        ({"mesh": {"stratgy": "x"}}, "mesh.stratgy; did you mean 'strategy'?"),
        ({"mesh": {"strategy": "vote"}}, "mesh.strategy"),
        ({"mesh": {"quorum": 0}}, "mesh.quorum"),
        ({"mesh": {"workers": ["big"]}}, "mesh.workers"),
        ({"mesh": {"timeout": 601}}, "mesh.timeout"),
        ({"mesh": {"worker_timeout": 181}}, "mesh.worker_timeout"),
        ({"mesh": {"review_timeout": 5}}, "admin_keys"),
    ],
)
async def test_a_bad_field_is_named(gateway, body, named):
    answer = await gateway.ask(**body)
    assert (answer.status, answer.error["code"], gateway.upstream.asked) == (400, "invalid_request", [])
    assert named in answer.error["message"] and answer.headers["x-mesh-id"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "JSON"),
        (b"{'model': 'mesh'}", "JSON"),
        (b"[]", "object"),
        (b'{"model": "\\ud83d"', "JSON"),
        (b'{"model": "\xff"}', "UTF-8"),
        (b'{"a": %b}' % (b"[" * 200 + b"]" * 200), "128 levels"),
        (b'{"a": %b}' % (b"[" * 100_000 + b"]" * 100_000), "128 levels"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_bad_body_names_the_cause(gateway, body, cause):
    answer = await gateway.request("POST", CHAT, body)
    assert answer.status == 400 and cause in answer.error["message"]


async def test_a_body_as_an_editor_saves_it_is_read_whatever_its_content_type(gateway):
    body = (
        json.dumps({"model": "mesh", "messages": QUESTION}, indent=1)
        .replace("\n", "\r\n")
        .encode("utf-8-sig")
    )
    assert (
        await gateway.request("POST", CHAT, body, content_type="application/x-www-form-urlencoded")
    ).text == "4"


async def test_a_body_over_the_limit_is_refused_whether_declared_or_not(gateway):
    declared = await gateway.request("POST", CHAT, b"", content_length=str(MAX_BODY_BYTES + 1))
    undeclared = await gateway.request("POST", CHAT, b" " * (MAX_BODY_BYTES + 1))
    for answer in (declared, undeclared):
        assert (answer.status, answer.error["code"]) == (
            413,
            "request_too_large",
        ) and "32 MiB" in answer.error["message"]


async def test_an_unknown_model_lists_the_models_and_is_no_metric_label(gateway):
    answer = await gateway.ask(model="gpt-9")
    assert (answer.status, answer.error["code"]) == (
        404,
        "model_not_found",
    ) and "mesh, big, s1" in answer.error["message"]
    metrics = (await gateway.get("/metrics")).body
    assert 'model="none",status="404"} 1.0' in metrics and "gpt-9" not in metrics


async def test_unknown_paths_and_methods_get_the_same_error_shape(gateway):
    assert "/v1" in (await gateway.request("POST", "/chat/completions", {})).error["message"]
    answer = await gateway.get(CHAT)
    assert (answer.status, answer.headers["allow"], answer.error["code"]) == (405, "POST", "invalid_request")


WORDS = [
    "role",
    "content",
    "user",
    "tool",
    "type",
    "text",
    "tool_calls",
    "function",
    "name",
    "arguments",
    "id",
    "tool_call_id",
]
messages = st.fixed_dictionaries(
    {"role": st.sampled_from(["system", "developer", "user", "assistant", "tool"])},
    optional=dict.fromkeys(("content", "tool_calls", "tool_call_id", "name"), json_values(WORDS)),
)


@given(
    st.lists(messages, max_size=4),
    st.dictionaries(st.sampled_from(["tools", "tool_choice", "n", "mesh"]), json_values(WORDS)),
)
def test_any_body_is_a_request_or_a_clear_refusal(messages, fields):
    with contextlib.suppress(ValueError):
        request = ChatExchange(json.dumps({"model": "m", "messages": messages, **fields}).encode()).request
        assert request.token_lower_bound <= request.estimated_tokens and request.high_token_estimate > 0
        assert "system" not in [message["role"] for message in request.messages[1:]]
