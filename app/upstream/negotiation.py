"""Finds a form of a request that a worker takes: from earlier lessons, and then refusal by refusal."""

import asyncio
import re

import structlog

from app.chat.reply import Fault
from app.upstream.body import Body
from app.upstream.changes import CAPS, Changes, LeaveOut, optional_fields
from app.upstream.errors import UpstreamError
from app.upstream.lessons import LESSON_LASTS_S, Situation
from app.upstream.remedies import may_be_cured, remedies
from app.upstream.scrubbing import Scrubber
from app.upstream.worker import Worker

log = structlog.get_logger()

# A server names one field at a time, and agents send up to six that a strict one does not know.
_MAX_RETRIES = 8
# Credit can be topped up at any moment, and a cap lowered for want of it would then cut replies short.
_NO_CREDIT = 402
# Proxies add a request's id to an error, which makes one refusal read as two.
_REQUEST_ID = re.compile(r"(?=[\w-]{0,64}\d)[\w-]{16,}")


class Negotiation:
    """Keeps `body.changes` up to date."""

    def __init__(self, body: Body, worker: Worker, caller: str) -> None:
        self._body, self._worker, self._caller = body, worker, caller
        self._tried: list[Changes] = []
        self._last_refusal = ""
        self._before_last: Changes = ()
        self._may_learn = True
        if worker.lessons:
            body.changes = worker.lessons.recall(self._situation(), _now())

    async def try_again(self, error: UpstreamError) -> bool:
        """Whether there is another form to try, which the body then has."""
        body = self._body
        if self._tried and _REQUEST_ID.sub("", error.message) == _REQUEST_ID.sub("", self._last_refusal):
            body.changes = self._before_last  # the last guess made no difference
        remedy = await self._remedy(error) if len(self._tried) < _MAX_RETRIES else ()
        if remedy:
            self._tried.append(remedy)
            self._last_refusal, self._before_last = error.message, body.changes
            self._may_learn &= error.status != _NO_CREDIT
            body.changes += remedy
        elif body.changes and error.failure.fault is Fault.REFUSED:
            self._worker.lessons.forget(self._situation())  # the lesson may be what it refuses now
        return bool(remedy)

    def accepted(self) -> None:
        """Learn at the server's 200, since the call may be cancelled before its end."""
        if not self._tried:
            return
        body, worker = self._body, self._worker
        if self._may_learn:
            worker.lessons.learn(self._situation(), body.changes, _now())
        scrubber = Scrubber(body.request)
        log.info(
            "request_adapted",
            worker=worker.name,
            reason=scrubber.scrub(worker.endpoint.redact(self._last_refusal)),
            changes=[scrubber.describe(change) for change in body.changes],
            kept_s=LESSON_LASTS_S if self._may_learn else 0,
        )

    def _situation(self) -> Situation:
        return Situation(self._caller, self._body.request, self._body.asked)

    async def _remedy(self, error: UpstreamError) -> Changes:
        if error.failure.fault is Fault.NO_ROOM:
            return self._without_cap(error.failure.context_length)
        return (
            await self._body.without_stalling(lambda: self._first_untried(error))
            if may_be_cured(error)
            else ()
        )

    def _without_cap(self, context: int | None) -> Changes:
        """Some servers count the cap against the context. If the prompt then fits, the context is the cap."""
        body = self._body
        if not self._worker.quirks.counts_cap or (context and body.request.token_lower_bound >= context):
            return ()
        remedy = tuple(LeaveOut(name) for name in CAPS if name in body.fields(body.changes))
        return remedy if remedy not in self._tried and self._alters_fields(remedy) else ()

    def _first_untried(self, error: UpstreamError) -> Changes:
        body = self._body
        messages = body.messages(body.changes)
        for remedy in remedies(error, body.fields(body.changes), optional_fields(messages), body.added):
            if remedy not in self._tried and (
                self._alters_fields(remedy)
                or any(change.marker and change.to_messages(messages) != messages for change in remedy)
            ):
                return remedy
        return ()

    def _alters_fields(self, remedy: Changes) -> bool:
        """A field of `extra_body` stays as the config has it."""
        return self._body.fields(self._body.changes + remedy) != self._body.fields(self._body.changes)


def _now() -> float:
    return asyncio.get_running_loop().time()
