"""One turn from its admission to its record."""

import asyncio
import secrets
import string
from typing import TYPE_CHECKING

from msgspec import structs

from app.agreement import with_number
from app.board.reviews import Paused
from app.chat.reply import Reply
from app.chat.request import Request
from app.decision.policy import Policy
from app.decision.report import Report, backed_voters, report
from app.decision.steps import Cause, Decision, Fail, Review, Ship, review_of
from app.decision.turn import Traits, Turn
from app.decision.vote import Examiner
from app.engine.crew import Crew
from app.engine.driver import Driver, Outlet
from app.engine.failures import error_for
from app.engine.pool import Mesh
from app.record import Record, Shipped, message_of

if TYPE_CHECKING:
    from app.engine.gateway import Gateway

_ID_CHARS = string.ascii_letters + string.digits


class Run:
    def __init__(
        self, gateway: "Gateway", mesh: Mesh, policy: Policy, request: Request, owner: str, via: str
    ) -> None:
        self.id = new_turn_id()
        self._gateway, self._mesh, self._request, self._owner = gateway, mesh, request, owner
        self._clock = asyncio.get_running_loop().time
        now = self._clock()
        obstacles = {name: o for name, worker in mesh.workers.items() if (o := worker.obstacle(request, now))}
        live = request.stream and (mesh.direct or not request.toolbox.call_required)
        traits = Traits(live, request.after_tool_result and not mesh.direct, request.structured)
        self.turn = Turn(
            mesh.lineup, policy, now, traits=traits, obstacles=obstacles, track_record=mesh.track.scores
        )
        examiner = Examiner(request.question, next(iter(policy.vote_on), None), request.toolbox)
        self._crew = Crew(gateway.client, gateway.monitor, mesh, examiner, via)
        self._driver = Driver(self.turn, request, self._crew)

    async def finish(self, outlet: Outlet) -> Record:
        """Run the turn and publish its record."""
        with self._gateway.admitted(self):
            ending = await self._driver.run(outlet)
            self._crew.note_silences(self.turn.policy)
            if isinstance(ending, Review):
                ending = await self._review(ending)
        if isinstance(ending, Ship):
            self._mesh.track.learn(backed_voters(self.turn))
        record = self._record(ending)
        self._gateway.publish(record)
        return record

    def abandon(self) -> None:
        """The caller has left."""
        self._driver.abandon()
        self._gateway.board.reviews.withdraw(self.id)

    def hurry(self) -> None:
        """Decide now, with what has arrived."""
        self.turn.cut_short(self._clock())
        self._driver.wake()

    async def _review(self, review: Review) -> Ship | Fail:
        verdict, timeout_s = None, self.turn.policy.review_timeout
        if timeout_s:
            paused = Paused.of(
                self._report(review), self._mesh.name, self._owner, self._request.question, timeout_s
            )
            verdict = await self._gateway.board.reviews.hold(paused, timeout_s)
        if verdict and verdict.worker:
            return Ship(
                next(seat for seat in self.turn.seats if seat.name == verdict.worker), Decision.REVIEW
            )
        cause = (
            Cause.CALLER_LEFT if self._driver.abandoned else Cause.REJECTED if verdict else Cause.UNREVIEWED
        )
        return Fail(cause, under_review=review)

    def _report(self, ending: Ship | Review | Fail) -> Report:
        total_tokens = sum(usage.total_tokens for _, usage in self._crew.spent)
        account = report(self.id, self.turn, ending, self._clock(), total_tokens)
        if self._mesh.direct:
            account.strategy = "direct"
        if review_of(ending):
            for worker, seat in zip(account.workers, self.turn.seats, strict=True):
                if seat.answered:
                    worker.message = message_of(seat.vote.reply)
        return account

    def _record(self, ending: Ship | Fail) -> Record:
        turn = self.turn
        return Record(
            report=self._report(ending),
            model=self._mesh.name,
            owner=self._owner,
            direct=self._mesh.direct,
            result=self._shipped(ending) if isinstance(ending, Ship) else error_for(ending, turn),
            drafts={seat.name: seat.vote.reply for seat in turn.tally.voters},
            spent=self._crew.spent,
            first_token_s=(turn.relayed_at if turn.relayed else self._clock()) - turn.started_at,
        )

    def _shipped(self, ship: Ship) -> Shipped:
        reply, call = ship.seat.vote.reply, self._crew.calls[ship.seat]
        if ship.mean is not None:
            reply = Reply(with_number(self._crew.examiner.question, reply.text, ship.mean))
        if reply.calls:
            # Servers repeat ids or leave them out, and nine letters or digits suit every one of them.
            reply = structs.replace(
                reply, calls=tuple(structs.replace(c, id=_call_id()) for c in reply.calls)
            )
            call.worker.memory.keep(reply, with_reasoning=call.worker.quirks.wants_reasoning)
        if reply.logprobs and not self._request.params.get("logprobs"):
            reply = structs.replace(reply, logprobs=())
        return Shipped(reply, call.usage)


def new_turn_id() -> str:
    return f"m-{secrets.token_hex(8)}"


def _call_id() -> str:
    return "".join(secrets.choice(_ID_CHARS) for _ in range(9))
