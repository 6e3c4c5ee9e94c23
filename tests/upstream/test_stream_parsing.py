import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.chat.reply import Reply, ToolCall
from app.chat.thinking import Splitter
from app.chat.tools.guard import NO_TOOLS
from app.upstream.draft import Draft
from app.upstream.errors import UpstreamError, from_response
from app.upstream.sse import EventParser
from tests.support.generators import cut, json_values
from tests.support.scripts import chunk, ending


def read(pieces):
    parser, draft = EventParser(), Draft([Splitter(NO_TOOLS)])
    for piece in pieces:
        draft.add(parser.feed(piece))
    draft.add(parser.flush())
    return draft.reply()


TEXT = "東京 \u2028 \x85 🙂"
STREAM = (
    b": keep-alive\n\nevent: message\nid: 1\n"
    + chunk(content="<think>é</think>")
    + chunk(content=TEXT)
    + b'data:{"choices": [{"delta":\n'
    + b'data: {"tool_calls": [{"id": "a", "function": {"name": "f", "arguments": "{}"}}]}}]}\n\n'
    + ending()
)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_a_stream_cut_at_every_byte_parses_the_same(line_end):
    stream = STREAM.replace(b"\n", line_end)
    expected = Reply(TEXT, "é", (ToolCall("f", "{}", "a"),), "tool_calls")
    assert read(stream[i : i + 1] for i in range(len(stream))) == expected
    assert all(read([stream[:i], stream[i:]]) == expected for i in range(1, len(stream)))


@given(st.lists(st.text().filter(lambda text: "<" not in text), max_size=5), st.data())
def test_any_text_survives_any_cuts(texts, data):
    stream = b"".join(chunk(content=text) for text in texts) + ending()
    assert read(data.draw(cut(stream))).text == "".join(texts)


FIELDS = [
    "choices",
    "delta",
    "message",
    "content",
    "tool_calls",
    "function",
    "name",
    "arguments",
    "index",
    "usage",
    "error",
]


@given(st.lists(json_values(FIELDS) | st.binary(), max_size=4))
def test_junk_is_a_reply_or_an_upstream_error(events):
    encoded = [event if isinstance(event, bytes) else json.dumps(event).encode() for event in events]
    with contextlib.suppress(UpstreamError):
        assert isinstance(read([b"data: %b\n\n" % event for event in encoded] + [ending()]), Reply)


@given(st.integers(201, 599), json_values(FIELDS), st.text())
def test_any_error_body_is_classified(status, body, retry_after):
    failure = from_response(status, {"retry-after": retry_after}, json.dumps(body).encode()).failure
    assert failure.retry_after_s is None or failure.retry_after_s >= 0


@given(st.lists(st.sampled_from([b"data:", b"\n\ndata:", b"\n", b"\n\n", b"\r", b":", b"x"])), st.data())
def test_events_are_the_same_in_large_reads_as_byte_by_byte(tokens, data):
    def events(pieces):
        parser = EventParser()
        return [event for piece in pieces if piece for event in parser.feed(piece)]

    stream = b"data:%b\n\n" % b"".join(tokens)
    expected = events(stream[i : i + 1] for i in range(len(stream)))
    assert events([stream]) == events(data.draw(cut(stream))) == expected


def test_a_byte_order_mark_does_not_cost_the_first_event():
    assert (
        read([b"\xef\xbb", b"\xbf" + chunk(content="Not "), chunk(content="safe"), ending()]).text
        == "Not safe"
    )
