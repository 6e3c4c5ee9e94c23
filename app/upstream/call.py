"""One request to one worker, read as a stream to its end."""

import asyncio
from collections.abc import Awaitable, Callable

import httpx
from msgspec import structs

from app.core.limits import MAX_STREAM_BYTES
from app.core.reply import Failure, Fault, Reply, Usage
from app.core.request import CHARS_PER_TOKEN, Request
from app.core.visible import Splitter
from app.upstream.body import encode_body, fitted_cap
from app.upstream.client import NETWORK_ERRORS, Client, chunks_of
from app.upstream.draft import Draft
from app.upstream.errors import UpstreamError
from app.upstream.ollama import check_count, confirm_room
from app.upstream.quirks import learn_quirks
from app.upstream.sse import BodyParser, EventParser
from app.upstream.worker import Worker

# After `finish_reason` only the usage is to come, and after [DONE] only the end of the body, which lets
# the connection be used again. Both follow at once, so a server that stalls there is not waited for.
_USAGE_WAIT_S = 0.5
_END_WAIT_S = 0.02
_MAX_ADAPTATIONS = 4


class Call:
    def __init__(
        self,
        client: Client,
        worker: Worker,
        request: Request,
        *,
        logprobs: bool = False,
        verbatim: bool = False,
        via: str = "",
    ) -> None:
        """With `verbatim`, inline reasoning and calls written as text are left in the content."""
        self.worker = worker
        self.sent = False
        """It got past the worker's queue."""
        self._client, self._request, self._logprobs, self._via = client, request, logprobs, via
        thinks = worker.quirks.opens_in_thought
        self.draft = Draft(
            [
                Splitter(request.toolbox, opens_in_thought=thinks, verbatim=verbatim)
                for _ in range(request.choices)
            ]
        )
        self._verbatim = verbatim

    @property
    def usage(self) -> Usage:
        """As the server reports it, or else an estimate."""
        prompt, completion = self._request.likely_tokens, -(-self.draft.chars // CHARS_PER_TOKEN)
        return self.draft.usage or Usage(prompt, completion, prompt + completion)

    async def run(self, on_read: Callable[[], Awaitable[None]]) -> Reply | Failure:
        """`on_read` is awaited after each read from the server."""
        worker = self.worker
        if worker.slots:
            await worker.slots.acquire()
        try:
            self.sent = True
            if worker.quirks.trims_silently:
                await confirm_room(self._client, worker, self._request)
            await self._converse(on_read)
            return self._checked_reply()
        except UpstreamError as error:
            failure = error.failure
            return structs.replace(
                failure,
                detail=worker.endpoint.redact(failure.detail),
                context_length=failure.context_length or worker.context_length,
            )
        finally:
            if worker.slots:
                worker.slots.release()

    async def _converse(self, on_read: Callable[[], Awaitable[None]]) -> None:
        """Send the request, and again in another form if the server's refusal says which would do."""
        worker, request = self.worker, self._request
        known = quirks = worker.quirks
        cap = fitted_cap(request, worker)
        body = encode_body(request, worker, quirks, cap, self._logprobs)
        for adaptations_left in range(_MAX_ADAPTATIONS, -1, -1):
            try:
                await self._read(
                    await self._client.open(worker.endpoint, worker.endpoint.chat, body, self._via), on_read
                )
                break
            except UpstreamError as error:
                if error.failure.fault is Fault.REFUSED:
                    quirks = learn_quirks(quirks, error.wording)
                elif quirks.counts_cap and _cap_may_be_the_cause(error.failure, request):
                    cap = None  # if the prompt then fits, the context is a lower limit than the cap was
                refused, body = body, encode_body(request, worker, quirks, cap, self._logprobs)
                if body == refused or self.draft.chars or not adaptations_left:
                    raise
        if quirks is not known:
            worker.quirks = quirks

    async def _read(self, response: httpx.Response, on_read: Callable[[], Awaitable[None]]) -> None:
        draft, received = self.draft, 0
        parser = (
            BodyParser()
            if response.headers.get("content-type", "").startswith("application/json")
            else EventParser()
        )
        try:
            async with asyncio.timeout(None) as lingering:
                async for chunk in chunks_of(response):
                    chars = draft.chars
                    draft.add(parser.feed(chunk))
                    self.worker.written += draft.chars - chars
                    if (received := received + len(chunk)) > MAX_STREAM_BYTES:
                        raise UpstreamError(Failure(Fault.OVERSIZED))
                    if draft.closed or draft.finished:
                        until = asyncio.get_running_loop().time() + (
                            _END_WAIT_S if draft.closed else _USAGE_WAIT_S
                        )
                        lingering.reschedule(min(until, lingering.when() or until))
                    await on_read()
            if not draft.closed:
                draft.add(parser.flush())
        except NETWORK_ERRORS:
            pass  # whether the reply was whole by then is for the draft to say; a timeout is an OSError too
        finally:
            await response.aclose()

    def _checked_reply(self) -> Reply:
        worker, draft = self.worker, self.draft
        reply = draft.reply()
        if worker.quirks.trims_silently and draft.usage:
            check_count(worker, self._request, draft.usage.prompt_tokens)
        if (
            not self._verbatim
            and not reply.calls
            and draft.splitter.opened_in_thought != worker.quirks.opens_in_thought
        ):
            worker.quirks = structs.replace(worker.quirks, opens_in_thought=draft.splitter.opened_in_thought)
        return reply


def _cap_may_be_the_cause(failure: Failure, request: Request) -> bool:
    context = failure.context_length
    return failure.fault is Fault.NO_ROOM and (context is None or request.least_tokens < context)
