"""Reads a response into a draft, as it arrives."""

import asyncio
from collections.abc import Awaitable, Callable

from app.chat.limits import MAX_STREAM_BYTES
from app.chat.reply import Failure, Fault
from app.upstream.draft import Draft
from app.upstream.errors import UpstreamError
from app.upstream.sse import BodyParser, EventParser
from app.upstream.wire import NETWORK_ERRORS, Response

OnRead = Callable[[], Awaitable[None]]

# After `finish_reason` only the usage is to come. It follows at once, so a server that stalls is left.
_USAGE_WAIT_S = 0.5
# One frame of a screen. Handling a read costs far more than the tokens in it, so text that comes over twice
# as fast as this is left to gather. Neither the first token nor the end of the reply waits.
_GATHER_S = 0.016
# A read this large is worth its cost already.
_GATHERED_BYTES = 4096


def parser_for(response: Response, *, streamed: bool) -> EventParser:
    """A server may ignore `stream`, either way."""
    kind = response.headers.get("content-type", "")
    whole = kind.startswith("application/json") or not (streamed or kind.startswith("text/event-stream"))
    return BodyParser() if whole else EventParser()


async def read_into(
    draft: Draft, response: Response, parser: EventParser, on_tokens: Callable[[], None], on_read: OnRead
) -> None:
    """`on_read` is awaited after each read, and `on_tokens` is called before it if the read had any."""
    read, received, chars, until = response.read, 0, draft.chars, None
    clock = asyncio.get_running_loop().time
    read_at = clock()
    try:
        while not draft.closed:
            if draft.finished:
                until = until or clock() + _USAGE_WAIT_S
                async with asyncio.timeout_at(until):
                    chunk = await read()
            else:
                chunk = await read()
            if (received := received + len(chunk)) > MAX_STREAM_BYTES:
                raise UpstreamError(Failure(Fault.OVERSIZED))
            draft.add(events := parser.feed(chunk) if chunk else parser.flush())
            if draft.chars != chars:
                chars = draft.chars
                on_tokens()
            await on_read()
            if not chunk:
                break
            waited_s, read_at = (now := clock()) - read_at, now
            is_fast = waited_s < len(events) * _GATHER_S / 2 and len(chunk) < _GATHERED_BYTES
            if is_fast and draft.splitter.text and not (draft.finished or draft.closed):
                await response.let_gather(_GATHER_S)
    except NETWORK_ERRORS:
        pass  # whether the reply was whole by then is for the draft to say; a timeout is an OSError too
    finally:
        await response.close(finished=draft.closed)
