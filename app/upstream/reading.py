"""Reads a response into a draft, as it arrives."""

import asyncio
import math
from collections.abc import Awaitable, Callable

import httpx

from app.chat.limits import MAX_STREAM_BYTES
from app.chat.reply import Failure, Fault
from app.upstream.client import NETWORK_ERRORS, chunks_of
from app.upstream.draft import Draft
from app.upstream.errors import UpstreamError
from app.upstream.sse import BodyParser, EventParser

OnRead = Callable[[], Awaitable[None]]

# After `finish_reason` only the usage is to come, and after [DONE] only the end of the body, which lets
# the connection be used again. Both follow at once, so a server that stalls there is not waited for.
_USAGE_WAIT_S = 0.5
_END_WAIT_S = 0.02


async def read_into(draft: Draft, response: httpx.Response, on_read: OnRead) -> None:
    whole = response.headers.get("content-type", "").startswith("application/json")
    parser, received = BodyParser() if whole else EventParser(), 0
    until = math.inf
    try:
        async with asyncio.timeout(None) as lingering:
            async for chunk in chunks_of(response):
                if until < math.inf:
                    lingering.reschedule(None)  # `on_read` may wait for a slow caller, and must not be cut
                draft.add(parser.feed(chunk))
                if (received := received + len(chunk)) > MAX_STREAM_BYTES:
                    raise UpstreamError(Failure(Fault.OVERSIZED))
                await on_read()
                if draft.closed or draft.finished:
                    wait_s = _END_WAIT_S if draft.closed else _USAGE_WAIT_S
                    until = min(until, asyncio.get_running_loop().time() + wait_s)
                    lingering.reschedule(until)
        if not draft.closed:
            draft.add(parser.flush())
    except NETWORK_ERRORS:
        pass  # whether the reply was whole by then is for the draft to say; a timeout is an OSError too
    finally:
        await response.aclose()
