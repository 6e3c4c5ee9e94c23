"""One request to one worker, read to its end."""

import math
from collections.abc import Callable

import structlog
from msgspec import structs

from app.chat.reply import Failure, Reply, Usage
from app.chat.request import Request
from app.chat.size import CHARS_PER_TOKEN
from app.chat.thinking import Splitter
from app.upstream.body import Body
from app.upstream.changes import AddReasoning, Changes
from app.upstream.client import Client, Headers
from app.upstream.draft import Draft
from app.upstream.errors import UpstreamError
from app.upstream.negotiation import Negotiation
from app.upstream.preflight import preflight
from app.upstream.reading import OnRead, parser_for, read_into
from app.upstream.scrubbing import Scrubber
from app.upstream.sse import EventParser
from app.upstream.worker import Worker

log = structlog.get_logger()


class Call:
    def __init__(
        self,
        client: Client,
        worker: Worker,
        request: Request,
        *,
        logprobs: bool = False,
        verbatim: bool = False,
        reasoning: bool = True,
        patience_s: float = math.inf,
        caller: str = "",
        via: str = "",
        trace_headers: Headers = (),
    ) -> None:
        """
        verbatim: inline reasoning, and calls written as text, are left in the content.
        reasoning: False turns reasoning off, where the server allows that.
        patience_s: how long the turn waits for a first token. With 0 the call takes a free slot or none.
        caller: stands for the key. What its refusals teach is applied to no other key's requests.
        """
        self.worker = worker
        self.sent = False
        """The call has left the worker's queue, so the server may have worked on it."""
        self._client, self._request, self._patience_s = client, request, patience_s
        self._logprobs, self._verbatim, self._reasoning = logprobs, verbatim, reasoning
        self._caller, self._via, self._trace_headers = caller, via, trace_headers
        self._changes: Changes = ()
        self._parser: EventParser | None = None
        self._openings = worker.openings.of(caller, request)
        thinks = self._openings.expect_thought(known_to_think=worker.quirks.opens_in_thought)
        self.draft = Draft(
            [
                Splitter(
                    request.toolbox, request.encoded_messages, opens_in_thought=thinks, verbatim=verbatim
                )
                for _ in range(request.choices)
            ]
        )

    @property
    def usage(self) -> Usage:
        """As the server reports it, or else an estimate."""
        if self.draft.usage:
            return self.draft.usage
        prompt, completion = self._request.estimated_tokens, -(-self.draft.chars // CHARS_PER_TOKEN)
        return Usage(prompt, completion, prompt + completion)

    @property
    def usage_is_estimated(self) -> bool:
        return self.draft.usage is None

    @property
    def held_bytes(self) -> int:
        """About how much memory the reply takes so far."""
        return self.draft.held_bytes + (self._parser.held_bytes if self._parser else 0)

    @property
    def adaptations(self) -> list[str]:
        """What refusals made it change before the server took the request, such as "temperature left out"."""
        return list(map(str, self._changes))

    def remember(self, shipped: Reply) -> None:
        """Keep the state that this worker will want back with its calls, by the ids that the caller got."""
        wanted = AddReasoning() in self.worker.quirks.changes + self._changes
        self.worker.memory.keep(shipped, with_reasoning=wanted)

    async def run(self, on_read: OnRead) -> Reply | Failure:
        """`on_read` is awaited after each read from the server, and on leaving the worker's queue."""
        try:
            async with self.worker.load.place(self._patience_s) as place:
                self.sent = True
                if place.had_to_wait:
                    await on_read()
                await preflight(self._client, self.worker, self._request)
                await self._send_and_read(place.wrote, on_read)
                return self._checked_reply()
        except UpstreamError as error:
            return Reply(finish_reason="length") if error.cap_was_spent else self._failure(error)

    async def _send_and_read(self, on_tokens: Callable[[], None], on_read: OnRead) -> None:
        """Send the request, and again in another form for as long as refusals suggest one."""
        endpoint = self.worker.endpoint
        body = Body(self._request, self.worker, logprobs=self._logprobs, reasoning=self._reasoning)
        negotiation = Negotiation(body, self.worker, self._caller)
        while True:
            try:
                response = await self._client.post(
                    endpoint, endpoint.chat, body.pieces, self._via, self._trace_headers
                )
                negotiation.accepted()
                self._changes, self._parser = body.changes, parser_for(response, streamed=body.streamed)
                return await read_into(self.draft, response, self._parser, on_tokens, on_read)
            except UpstreamError as error:
                if self.draft.chars or error.cap_was_spent or not await negotiation.try_again(error):
                    raise

    def _checked_reply(self) -> Reply:
        worker, draft, cap = self.worker, self.draft, self._request.token_cap
        reply = draft.reply()
        if draft.usage:
            worker.check_count(self._request, draft.usage.prompt_tokens)
            # vLLM reports `tool_calls` for a call that the cap cut off. Half of the arguments are broken JSON
            # and are caught later, but none at all would pass for a whole call.
            if cap and draft.usage.completion_tokens >= cap and reply.calls and not reply.calls[-1].arguments:
                reply = structs.replace(reply, finish_reason="length")
        if self._reasoning and not self._verbatim and not reply.calls and not reply.cut_off:
            self._openings.note(in_thought=draft.splitter.opened_in_thought)
        return reply

    def _failure(self, error: UpstreamError) -> Failure:
        worker, failure = self.worker, error.failure
        reason = failure.reason
        if error.is_refusal:
            if message := Scrubber(self._request).scrub(worker.endpoint.redact(error.message)):
                reason = f"{reason}: {message}"
            log.warning("worker_refused", worker=worker.name, fault=failure.fault, reason=reason)
        return structs.replace(
            failure,
            detail=worker.endpoint.redact(failure.detail),
            context_length=failure.context_length or worker.context_length,
            reason=reason,
        )
