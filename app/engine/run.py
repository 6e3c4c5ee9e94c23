"""Runs one turn: carries out the core's steps, sleeps until it says, and publishes the turn's record."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable

from app.board.reviews import Paused
from app.caller import Origin
from app.chat.request import LARGE_BYTES, Request
from app.decision.ballot import backed_voters
from app.decision.decide import decide
from app.decision.events import CallerLeft, Closed, Event, Shutdown
from app.decision.policy import Policy
from app.decision.queueing import first_token_patience_s
from app.decision.report import is_degraded
from app.decision.steps import Cause, Ending, Fail, Relay, Review, Ship, Wait
from app.decision.turn import Traits, Turn
from app.engine.calls import Calls, Outlet
from app.engine.mesh import Mesh
from app.engine.recording import record_of, report_of
from app.engine.services import Services
from app.pool.tiers import line_up
from app.pool.trust import Trust
from app.record import Record


class Run:
    def __init__(
        self, services: Services, mesh: Mesh, policy: Policy, trust: Trust, request: Request, origin: Origin
    ) -> None:
        self.id = new_turn_id()
        self._services, self._mesh, self._request, self._origin = services, mesh, request, origin
        self._loop = asyncio.get_running_loop()
        self.turn = _open_turn(mesh, policy, trust, request, self._loop.time())
        self._woken: asyncio.Future[float] | None = None

    @property
    def relays_degraded_reply(self) -> bool:
        """Known when the relay starts, and so in time for a header."""
        return self.turn.relayed is not None and is_degraded(self.turn, [self.turn.relayed.worker])

    async def finish(self, outlet: Outlet, delivered: Callable[[], Awaitable[None]] | None = None) -> Record:
        """`delivered` returns once the caller has taken what was relayed, or has been given up."""
        turn = self.turn
        calls = Calls(self._services, self._mesh, turn, self._request, self._origin, self._wake)
        try:
            ending = await self._drive(calls, outlet)
        finally:
            calls.close()
            if turn.under_review:
                self._services.reviews.withdraw(self.id)
        if delivered:
            await delivered()
            ending = Fail(Cause.CALLER_LEFT) if turn.caller_left else ending
        is_large = self._request.is_large or calls.reply_bytes > LARGE_BYTES
        if is_large:
            # Each takes milliseconds to record and send, so only one ends in each pass of the event loop.
            async with self._services.large_ending:
                await asyncio.sleep(0)
        if isinstance(ending, Ship) and not self._mesh.direct:
            self._mesh.track.learn(backed_voters(turn))
        record = record_of(
            self.id, turn, ending, self._loop.time(), self._mesh, self._request, self._origin, calls
        )
        self._services.publish(record, is_large)
        return record

    def abandon(self) -> None:
        """The caller has left."""
        self._tell(CallerLeft())

    def shut_down(self, by: float) -> None:
        """The turn must decide by this time, with whatever has arrived."""
        self._tell(Shutdown(by))

    async def _drive(self, calls: Calls, outlet: Outlet) -> Ending:
        turn, now = self.turn, self._loop.time()
        try:
            while not isinstance(step := decide(turn, now), Ending):
                if isinstance(step, Wait):
                    now = await self._sleep(step.until)
                    continue
                turn.apply(step, now)
                calls.follow_turn()
                if isinstance(step, Relay):
                    await calls.relay(step.attempt, outlet)
                elif isinstance(step, Review) and turn.policy.review_timeout:
                    self._offer_for_review(now)
            return step
        finally:
            turn.apply(Closed(), now)

    def _offer_for_review(self, now: float) -> None:
        report, request = report_of(self.id, self.turn, None, now, self._mesh), self._request
        timeout_s, owner = self.turn.policy.review_timeout, self._origin.caller.id
        paused = Paused.of(
            report, self._mesh.name, owner, request.question, timeout_s, request.encoded_messages
        )
        self._services.reviews.offer(paused, self._tell)

    def _tell(self, event: Event) -> None:
        self.turn.apply(event, self._loop.time())
        self._wake()

    def _wake(self, at: float = 0) -> None:
        if self._woken and not self._woken.done():
            self._woken.set_result(at)

    async def _sleep(self, until: float) -> float:
        self._woken = self._loop.create_future()
        timer = self._loop.call_at(until, self._wake, until)
        try:
            # A timer may fire a rounding error early, and the core must not be told to wait once more.
            return max(await self._woken, self._loop.time())
        finally:
            timer.cancel()


def _open_turn(mesh: Mesh, policy: Policy, trust: Trust, request: Request, now: float) -> Turn:
    lineup, traits = mesh.lineup, Traits.of(request, direct=mesh.direct)
    obstacles = {}
    for member in lineup.members:
        patience_s = first_token_patience_s(
            policy, lineup, member, after_tool_result=traits.after_tool_result
        )
        if obstacle := mesh.workers[member.name].obstacle(request, now, patience_s):
            obstacles[member.name] = obstacle
    members = {member.name: member for member in lineup.members} if mesh.judges else {}
    judges = [
        members.get(judge.name) or line_up([judge.candidate]).members[0]  # it need not be in the mesh
        for judge in mesh.judges
        if judge.health.obstacle(now) is None
    ]
    return Turn(
        lineup,
        policy,
        now,
        traits=traits,
        obstacles=obstacles,
        track_record=mesh.track.scores,
        trust=trust,
        judges=judges,
    )


def new_turn_id() -> str:
    """It starts with the time, so that the journal's index grows at one end, which halves a write's cost."""
    return f"m-{int(time.time()) % 2**24:06x}{secrets.token_hex(6)}"
