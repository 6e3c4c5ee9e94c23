"""The workers of one turn: how they are called, and what their calls' ends mean for votes and health."""

import math

from app.core.policy import Policy
from app.core.reply import Failure, Reply
from app.core.request import Request
from app.core.seat import Seat, Status
from app.core.vote import Examiner, Vote, unexamined
from app.engine.monitor import Monitor
from app.engine.pool import Mesh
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
        """A worker that timed out, or said nothing for as good as a whole patience, may be hung."""
        configured = self._mesh.policy
        for seat, call in self.calls.items():
            if call.sent and seat.status in (Status.TIMEOUT, Status.CANCELLED):
                timed_out = seat.status is Status.TIMEOUT
                if timed_out or seat.silent_s >= policy.strong_patience * 0.9 > 0:
                    # By the mesh's own waits, so that a caller who shortens them cannot put a worker out.
                    allowance_s = min(configured.worker_timeout, configured.strong_patience or math.inf)
                    self._monitor.kept_silent(call.worker, allowance_s, timed_out=timed_out)
