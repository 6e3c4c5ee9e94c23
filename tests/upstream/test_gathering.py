"""Fast text is read a frame at a time, and that delays neither its start nor its end."""

import asyncio

import aiohttp
import pytest

from app.chat.thinking import Splitter
from app.chat.tools.guard import NO_TOOLS
from app.upstream.draft import Draft
from app.upstream.reading import read_into
from app.upstream.sse import EventParser
from app.upstream.wire import _Response
from tests.support.scripts import chunk, ending


class Link:
    """Stands in for the connection and its protocol, under aiohttp's own reader."""

    connected, _reading_paused = True, False

    def __getattr__(self, name):
        return lambda *arguments, **keywords: None


async def reads_of(*timed_frames):
    """When the text was read, in milliseconds. The last frame ends the body."""
    loop = asyncio.get_running_loop()
    body, draft = aiohttp.StreamReader(Link(), 2**16, loop=loop), Draft([Splitter(NO_TOOLS, b"")])
    started, reads = loop.time(), []
    for at_ms, frame in timed_frames:
        loop.call_later(at_ms / 1000, body.feed_data, frame)
    loop.call_later(timed_frames[-1][0] / 1000 + 1e-4, body.feed_eof)

    async def on_read():
        if text := draft.take()[1]:
            reads.append((round((loop.time() - started) * 1000), text))

    await read_into(draft, _Response(Link(), 200, {}, body), EventParser(), lambda: None, on_read)
    return reads


def spelt(word, first_ms, gap_ms):
    frames = [chunk(content=letter) for letter in word]
    frames[-1] += ending()
    return [(first_ms + gap_ms * place, frame) for place, frame in enumerate(frames)]


@pytest.mark.looptime
async def test_fast_text_gathers_until_the_body_ends():
    assert await reads_of(*spelt("abcdefg", 100, 5)) == [(100, "a"), (105, "b"), (121, "cde"), (130, "fg")]


@pytest.mark.looptime
async def test_slow_text_never_waits():
    assert await reads_of(*spelt("abc", 100, 10)) == [(100, "a"), (110, "b"), (120, "c")]


@pytest.mark.looptime
async def test_fast_reasoning_does_not_delay_the_first_word():
    thoughts = [(at_ms, chunk(reasoning_content="hm")) for at_ms in range(1, 5)]
    assert await reads_of(*thoughts, *spelt("ab", 5, 50)) == [(5, "a"), (55, "b")]
