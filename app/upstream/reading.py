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
    try:
        while not draft.closed:
            if draft.finished:
                until = until or asyncio.get_running_loop().time() + _USAGE_WAIT_S
                async with asyncio.timeout_at(until):
                    chunk = await read()
            else:
                chunk = await read()
            if (received := received + len(chunk)) > MAX_STREAM_BYTES:
                raise UpstreamError(Failure(Fault.OVERSIZED))
            draft.add(parser.feed(chunk) if chunk else parser.flush())
            if draft.chars != chars:
                chars = draft.chars
                on_tokens()
            await on_read()
            if not chunk:
                break
    except NETWORK_ERRORS:
        pass  # whether the reply was whole by then is for the draft to say; a timeout is an OSError too
    finally:
        await response.close(finished=draft.closed)
