"""The workers of one turn: how they are called, and what their calls' ends mean for votes and health."""

from functools import cached_property

from app.chat.reply import Failure, Reply, Usage
from app.chat.request import Request
from app.decision.policy import Policy
from app.decision.seat import Seat, Status
from app.decision.vote import Examiner, Vote, unexamined
from app.engine.monitor import Monitor
from app.engine.pool import Mesh
from app.pool.health import probe_time_s
from app.upstream.call import Call
from app.upstream.client import Client


class Crew:
    def __init__(self, client: Client, monitor: Monitor, mesh: Mesh, examiner: Examiner, via: str) -> None:
        self.calls: dict[Seat, Call] = {}
        self.direct = mesh.direct
        self.examiner = examiner
        self._client, self._monitor, self._mesh, self._via = client, monitor, mesh, via

    def call(self, seat: Seat, request: Request, *, logprobs: bool) -> Call:
        worker = self._mesh.workers[seat.name]
        self.calls[seat] = Call(
            self._client, worker, request, logprobs=logprobs, verbatim=self.direct, via=self._via
        )
        return self.calls[seat]

    def examine(self, call: Call, outcome: Reply | Failure, now: float) -> Vote | Failure:
        self._monitor.ended(call.worker, outcome if isinstance(outcome, Failure) else None, now)
        if isinstance(outcome, Failure):
            return outcome
        return unexamined(outcome) if self.direct else self.examiner.examine(outcome)

    def note_silences(self, policy: Policy) -> None:
        for seat, call in self.calls.items():
            if call.sent and not seat.answered:
                call.worker.health.left_behind(seat, policy)
                self._monitor.follow_up(call.worker, probe_time_s(self._mesh.policy))

    @cached_property
    def spent(self) -> list[tuple[str, Usage]]:
        """Of a turn that is closed. A worker that failed without writing is taken to have spent nothing."""
        return [
            (seat.name, call.usage)
            for seat, call in self.calls.items()
            if call.draft.chars or call.draft.usage or (call.sent and seat.status is Status.CANCELLED)
        ]
