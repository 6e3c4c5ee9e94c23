"""The calls of one turn: each attempt gets a task, which tells the turn what arrives."""

import asyncio
import math
from collections.abc import Awaitable, Callable

import structlog

from app.agreement import JUDGE_PARAMS, judge_messages, read_verdict
from app.caller import Origin
from app.chat.reply import Failure, Fault, Reply
from app.chat.request import Request
from app.decision import synthesis
from app.decision.attempt import Attempt, Outcome, Purpose, Spending, Status
from app.decision.events import Ended, Heard, Queued, Spent, Wrote
from app.decision.queueing import first_token_patience_s
from app.decision.strategies import strategy_of
from app.decision.turn import Turn
from app.decision.vote import Examiner, unexamined
from app.engine.mesh import Mesh
from app.engine.services import Services
from app.observe.logs import without_words
from app.observe.spans import headers_for
from app.off_loop import off_loop
from app.upstream.call import Call
from app.upstream.worker import Worker

log = structlog.get_logger()

Outlet = Callable[[str, str], Awaitable[None]]
"""Takes new reasoning and text to the caller."""

# Replies of this many characters, over all of a turn's workers, take some milliseconds to examine.
_SLOW_TO_EXAMINE_CHARS = 2**16
# A growing reply is counted against the memory budget in steps of this many bytes.
_COUNTING_STEP_BYTES = 2**17


class Calls:
    def __init__(
        self,
        services: Services,
        mesh: Mesh,
        turn: Turn,
        request: Request,
        origin: Origin,
        wake: Callable[[], None],
    ) -> None:
        """`wake` is called when something has arrived that could change the turn's next step."""
        self.of: dict[Attempt, Call] = {}
        self.examiner = Examiner(
            lambda: request.messages, turn.policy, request.toolbox, request.output_format
        )
        self.trace = services.start_trace(origin) if services.start_trace else None
        self._services, self._mesh, self._turn = services, mesh, turn
        self._request, self._origin, self._wake = request, origin, wake
        self._clock = asyncio.get_running_loop().time
        self._tasks: dict[Attempt, asyncio.Task[None]] = {}
        self._outlets: dict[Attempt, Outlet] = {}
        self._started = 0
        self._memory = services.memory.share()

    @property
    def reply_bytes(self) -> int:
        return sum([call.held_bytes for call in self.of.values()])

    def follow_turn(self) -> None:
        """Hang up on each attempt that the turn no longer waits for, and start the new ones."""
        for attempt in [attempt for attempt in self._tasks if not attempt.running]:
            self._tasks.pop(attempt).cancel()
            self._account_for(attempt)
        for attempt in self._turn.attempts[self._started :]:
            self._tasks[attempt] = asyncio.create_task(self._carry_out(attempt))
        self._started = len(self._turn.attempts)

    def close(self) -> None:
        self.follow_turn()
        self._outlets.clear()
        self._memory.force(0)

    async def relay(self, attempt: Attempt, outlet: Outlet) -> None:
        if voter := self._turn.voter_of.get(attempt):
            # As it was examined, which may have set reasoning apart that the draft still has as text.
            return await outlet(voter.reply.reasoning, voter.reply.text)
        while any(backlog := self.of[attempt].draft.take()):
            await outlet(*backlog)
        # From here the worker's own task writes to the caller, with no hop between the two.
        self._outlets[attempt] = outlet
        return None

    def worker_of(self, attempt: Attempt) -> Worker:
        name = attempt.worker.name
        return self._mesh.workers.get(name) or next(w for w in self._mesh.judges if w.name == name)

    async def _carry_out(self, attempt: Attempt) -> None:
        outcome: Outcome
        try:
            call = self.of[attempt] = await self._prepare(attempt)
            result = await call.run(self._listener(attempt, call))
            failure = result if isinstance(result, Failure) else None
            self._services.monitor.ended(call.worker, failure, self._clock(), attempt.asked_at)
            outcome = result if isinstance(result, Failure) else await self._examine(attempt, result)
        except Exception as error:
            log.error("worker_crashed", worker=attempt.worker.name, **without_words(error))
            outcome = Failure(Fault.CRASHED)
        if attempt.running:
            del self._tasks[attempt]
            self._turn.apply(Ended(attempt, outcome), self._clock())
            self._account_for(attempt)
            self._wake()

    async def _prepare(self, attempt: Attempt) -> Call:
        turn, request, worker = self._turn, self._request, self.worker_of(attempt)
        patience_s = math.inf
        if attempt.pair and attempt.pair[0].answer and attempt.pair[1].answer:
            messages = judge_messages(self.examiner.question, attempt.pair[0].answer, attempt.pair[1].answer)
            request = Request({"model": worker.name, "messages": messages, **JUDGE_PARAMS})
        elif attempt.purpose is Purpose.SYNTHESIS:
            brief = synthesis.brief(turn)
            request = (
                await off_loop(len(request.encoded_messages), request.followed_by, brief)
                if request.is_large
                else request.followed_by(brief)
            )
        elif attempt.purpose is Purpose.ANSWER and not attempt.last_resort:
            after_tool_result = turn.traits.after_tool_result
            patience_s = first_token_patience_s(
                turn.policy, self._mesh.lineup, attempt.worker, after_tool_result=after_tool_result
            )
        if worker.load.would_queue(patience_s, attempt.asked_at):
            turn.apply(Queued(attempt), attempt.asked_at)
        return Call(
            self._services.client,
            worker,
            request,
            logprobs=attempt.pair is None and strategy_of(turn).wants_logprobs,
            verbatim=self._mesh.direct,
            reasoning=attempt.pair is None,
            caller=self._origin.caller.id,
            via=self._origin.via,
            trace_headers=headers_for(self.trace, turn.attempts.index(attempt)) if self.trace else (),
            patience_s=patience_s,
        )

    def _listener(self, attempt: Attempt, call: Call) -> Callable[[], Awaitable[None]]:
        turn, draft, clock, outlets = self._turn, call.draft, self._clock, self._outlets
        heard, wrote, chars_seen, bytes_counted = Heard(attempt), Wrote(attempt), 0, 0

        async def on_read() -> None:
            nonlocal wrote, chars_seen, bytes_counted
            if attempt.queued:
                self._wake()  # its silence counts from now
            if call.held_bytes > bytes_counted + _COUNTING_STEP_BYTES:
                bytes_counted = call.held_bytes
                self._memory.force(self.reply_bytes)
            if draft.chars == chars_seen:
                return turn.apply(heard, clock())
            chars_seen = draft.chars
            # A direct call has no other reply to fall back on, so its reasoning is shown too.
            if not wrote.has_text_to_show and (
                draft.splitter.text or (self._mesh.direct and draft.splitter.reasoning)
            ):
                wrote = Wrote(attempt, has_text_to_show=True)
                if turn.traits.live:
                    self._wake()
            turn.apply(wrote, clock())
            if outlets and (outlet := outlets.get(attempt)):
                reasoning, text = draft.take()
                if reasoning or text:
                    await outlet(reasoning, text)
            return None

        return on_read

    async def _examine(self, attempt: Attempt, reply: Reply) -> Outcome:
        if self._mesh.direct:
            return unexamined(reply)
        if attempt.purpose is Purpose.JUDGE:
            return read_verdict(reply.text)
        chars = self.of[attempt].draft.chars * len(self._turn.workers)
        if chars > _SLOW_TO_EXAMINE_CHARS or self._request.is_large or self._request.slow_to_check:
            size = len(self._request.encoded_messages) + self.of[attempt].draft.chars
            return await off_loop(size, self.examiner.examine, reply)
        return self.examiner.examine(reply)

    def _account_for(self, attempt: Attempt) -> None:
        """Note what an ended attempt spent, and tell the monitor of one that was left behind."""
        if (call := self.of.get(attempt)) is None or not call.sent:
            return
        left_behind = attempt.status in (Status.CANCELLED, Status.TIMEOUT)
        # A worker that failed without writing is taken to have spent nothing.
        if left_behind or call.draft.chars or call.draft.usage:
            usage = call.usage
            spending = Spending(usage.counts, call.usage_is_estimated, call.worker.tariff.cost(usage))
            self._turn.apply(Spent(attempt, spending), self._clock())
        if left_behind:
            self._services.monitor.left_behind(
                call.worker,
                timed_out=attempt.status is Status.TIMEOUT,
                silent_s=attempt.silent_s,
                patience_s=self._turn.policy.strong_patience,
                configured=self._mesh.policy,
            )
