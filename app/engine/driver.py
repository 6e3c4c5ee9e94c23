"""Carries out the core's steps: starts workers, tells the core what arrives, and wakes when it says."""

import asyncio
import traceback
from collections.abc import Awaitable, Callable

import structlog

from app.chat.reply import Failure, Fault
from app.chat.request import Request
from app.decision import synthesis
from app.decision.decide import decide, strategy_of
from app.decision.seat import Seat
from app.decision.steps import Ask, Cause, Fail, GiveUp, Relay, Review, Ship, Synthesize, Wait
from app.decision.turn import Turn
from app.engine.crew import Crew
from app.upstream.call import Call
from app.upstream.draft import Draft

log = structlog.get_logger()

Outlet = Callable[[str, str], Awaitable[None]]
"""Takes new reasoning and text to the caller."""


class Driver:
    def __init__(self, turn: Turn, request: Request, crew: Crew) -> None:
        self.abandoned = False
        self._turn, self._request, self._crew = turn, request, crew
        self._loop = asyncio.get_running_loop()
        self._tasks: dict[Seat, asyncio.Task[None]] = {}
        self._woken: asyncio.Future[float] | None = None
        self._outlets: dict[Seat, Outlet] = {}

    async def run(self, outlet: Outlet) -> Ship | Review | Fail:
        turn, now = self._turn, self._loop.time()
        try:
            while not self.abandoned:
                step = decide(turn, now)
                if isinstance(step, Wait):
                    now = await self._sleep(step.until)
                elif isinstance(step, Ship | Review | Fail):
                    return step
                else:
                    turn.take(step, now)
                    await self._carry_out(step, outlet)
            return Fail(Cause.CALLER_LEFT)
        finally:
            turn.close(now)
            self._outlets.clear()
            self._hang_up()

    def abandon(self) -> None:
        self.abandoned = True
        self.wake()

    def wake(self, at: float = 0) -> None:
        if self._woken and not self._woken.done():
            self._woken.set_result(at)

    async def _sleep(self, until: float) -> float:
        self._woken = self._loop.create_future()
        timer = self._loop.call_at(until, self.wake, until)
        try:
            # A timer may fire a rounding error early, and the core must not be told to wait once more.
            return max(await self._woken, self._loop.time())
        finally:
            timer.cancel()

    async def _carry_out(self, step: Ask | GiveUp | Relay | Synthesize, outlet: Outlet) -> None:
        self._hang_up()
        if isinstance(step, Ask):
            for seat in step.seats:
                self._start(seat, self._request)
        elif isinstance(step, Synthesize):
            self._start(step.author, self._request.followed_by(synthesis.brief(self._turn)))
        elif isinstance(step, Relay) and step.seat.answered:
            # As it was examined, which may have set reasoning apart that the draft still has as text.
            await outlet(step.seat.vote.reply.reasoning, step.seat.vote.reply.text)
        elif isinstance(step, Relay):
            while any(backlog := self._crew.calls[step.seat].draft.take()):
                await outlet(*backlog)
            # From here the worker's own task writes to the caller, with no hop between the two.
            self._outlets[step.seat] = outlet

    def _hang_up(self) -> None:
        """Close the connection of each worker that the turn no longer waits for."""
        for seat in [seat for seat in self._tasks if not seat.running]:
            self._tasks.pop(seat).cancel()

    def _start(self, seat: Seat, request: Request) -> None:
        call = self._crew.call(seat, request, logprobs=strategy_of(self._turn).wants_logprobs)
        task = self._tasks[seat] = self._loop.create_task(self._listen(seat, call))
        call.worker.in_flight += 1

        def release(_: object) -> None:
            call.worker.in_flight -= 1

        task.add_done_callback(release)

    def _note_writing(self, seat: Seat, draft: Draft) -> None:
        if seat.writing_since is None:
            seat.writing_since = seat.wrote_at
        # A direct call has no other reply to fall back on, so its reasoning is shown too.
        if draft.splitter.text or (self._crew.direct and draft.splitter.reasoning):
            seat.visible = True
            if self._turn.traits.live:
                self.wake()

    async def _listen(self, seat: Seat, call: Call) -> None:
        draft, worker, clock, seen = call.draft, call.worker, self._loop.time, 0
        seat.queued = worker.slots is not None and worker.slots.locked()

        async def on_read() -> None:
            nonlocal seen
            if seat.queued:
                seat.queued = False
                self.wake()  # its silence counts from now
            seat.heard_at = clock()
            if draft.chars == seen:
                return
            worker.written += 1
            seat.wrote_at, seen = seat.heard_at, draft.chars
            if outlet := self._outlets.get(seat):
                reasoning, text = draft.take()
                if reasoning or text:
                    await outlet(reasoning, text)
            elif not seat.visible:
                self._note_writing(seat, draft)

        try:
            outcome = self._crew.examine(call, await call.run(on_read), clock())
        except Exception as error:
            # The exception's own words are left out, since they may quote a prompt or a reply.
            where = traceback.format_tb(error.__traceback__)[-3:]
            log.error("worker_crashed", worker=seat.name, error=type(error).__name__, where=where)
            outcome = Failure(Fault.CRASHED)
        if seat.running:
            self._turn.end(seat, outcome, clock())
            self.wake()
