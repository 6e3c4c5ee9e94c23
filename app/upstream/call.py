"""One request to one worker, read as a stream to its end."""

import asyncio
import contextlib
from collections.abc import Sequence

from msgspec import structs

from app.chat.reply import Failure, Fault, Reply, Usage
from app.chat.request import CHARS_PER_TOKEN, Request
from app.chat.thinking import Splitter
from app.upstream.body import encode_body, fitted_cap
from app.upstream.client import Client
from app.upstream.discovery import FIRST_LOOK_S, facts_for, list_models
from app.upstream.draft import Draft
from app.upstream.errors import UpstreamError
from app.upstream.ollama import confirm_room
from app.upstream.quirks import learn_quirks, with_changes
from app.upstream.reading import OnRead, read_into
from app.upstream.worker import Worker

_MAX_ADAPTATIONS = 4
# This much fits in the smallest context that a server has by default.
_SAFE_CHARS = 1024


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
        via: str = "",
        trace_headers: Sequence[tuple[bytes, bytes]] = (),
    ) -> None:
        """With `verbatim`, inline reasoning and calls written as text are left in the content.

        `reasoning=False` turns reasoning off, where the server allows that.
        """
        self.adaptations: list[str] = []
        """What had to change before the server took the request, such as "temperature left out"."""
        self._reasoning, self._trace_headers = reasoning, trace_headers
        self.worker = worker
        self.sent = False
        """It got past the worker's queue."""
        self._client, self._request, self._logprobs, self._via = client, request, logprobs, via
        thinks = worker.opens_in_thought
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
        prompt, completion = self._request.estimated_tokens, -(-self.draft.chars // CHARS_PER_TOKEN)
        return self.draft.usage or Usage(prompt, completion, prompt + completion)

    @property
    def usage_is_estimated(self) -> bool:
        return self.draft.usage is None

    @property
    def held_bytes(self) -> int:
        """About how much memory the reply takes so far."""
        return self.draft.chars

    def remember(self, shipped: Reply) -> None:
        """Keep the state that this worker will want back with its calls, by the ids that the caller got."""
        self.worker.memory.keep(shipped, with_reasoning=self.worker.quirks.wants_reasoning)

    async def run(self, on_read: OnRead) -> Reply | Failure:
        """`on_read` is awaited after each read from the server, and on leaving the worker's queue."""
        worker = self.worker
        if worker.slots:
            await worker.slots.acquire()
        try:
            self.sent = True
            if worker.slots:
                await on_read()
            if worker.unseen and self._request.chars > _SAFE_CHARS:
                await self._look_first()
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

    async def _converse(self, on_read: OnRead) -> None:
        """Send the request, and again in another form if the server's refusal says which would do."""
        worker, request = self.worker, self._request
        known = quirks = worker.quirks
        cap = fitted_cap(request, worker)
        body = encode_body(request, worker, quirks, cap, self._logprobs)
        for adaptations_left in range(_MAX_ADAPTATIONS, -1, -1):
            try:
                response = await self._client.open(
                    worker.endpoint, worker.endpoint.chat, body, self._via, self._trace_headers
                )
                if quirks is not known:
                    # At once, since the call may be cancelled; by field, since discovery goes on meanwhile.
                    worker.quirks, known = with_changes(worker.quirks, known, quirks), quirks
                await read_into(self.draft, response, on_read)
                break
            except UpstreamError as error:
                if error.failure.fault is Fault.REFUSED:
                    quirks = learn_quirks(quirks, error.wording, cap)
                elif quirks.counts_cap and _cap_may_be_the_cause(error.failure, request):
                    cap = None  # if the prompt then fits, the context is a lower limit than the cap was
                else:
                    raise
                refused, body = body, encode_body(request, worker, quirks, cap, self._logprobs)
                if body == refused or self.draft.chars or not adaptations_left:
                    raise

    async def _look_first(self) -> None:
        """A server that has only just come up may be one that trims, and discovery has yet to say."""
        worker = self.worker
        with contextlib.suppress(UpstreamError, TimeoutError):
            async with asyncio.timeout(FIRST_LOOK_S):
                models = await list_models(self._client, worker.endpoint, {worker.model})
            worker.learn(facts_for(models, worker.model) or worker.facts)

    def _checked_reply(self) -> Reply:
        worker, draft, cap = self.worker, self.draft, self._request.token_cap
        reply = draft.reply()
        if draft.usage:
            worker.check_count(self._request, draft.usage.prompt_tokens)
            # vLLM may call it `tool_calls`. Cut short later, the arguments would be broken JSON.
            if cap and draft.usage.completion_tokens >= cap and reply.calls and not reply.calls[-1].arguments:
                reply = structs.replace(reply, finish_reason="length")
        if not self._verbatim and not reply.calls and not reply.cut_off:
            worker.note_opening(in_thought=draft.splitter.opened_in_thought)
        return reply


def _cap_may_be_the_cause(failure: Failure, request: Request) -> bool:
    context = failure.context_length
    return failure.fault is Fault.NO_ROOM and (context is None or request.token_lower_bound < context)
