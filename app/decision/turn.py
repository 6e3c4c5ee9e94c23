"""Everything that has arrived in one turn. It records, and decides nothing."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

from app.chat.reply import Failure, Fault
from app.decision.seat import Seat, Status
from app.decision.seating import pass_over, quorum_of
from app.decision.steps import Ask, GiveUp, Relay, Synthesize
from app.decision.tally import Tally
from app.decision.vote import Vote
from app.pool.tiers import Lineup

if TYPE_CHECKING:
    from app.decision.policy import Policy


class Traits(Struct, frozen=True):
    """What a decision needs to know about the request."""

    live: bool = False
    """Text can be relayed: the caller streams, and a text reply would be acceptable."""
    after_tool_result: bool = False
    structured: bool = False
    """It offers tools or sets a `response_format`."""


class Turn:
    def __init__(
        self,
        lineup: Lineup,
        policy: "Policy",
        now: float,
        *,
        traits: Traits = Traits(),  # noqa: B008 (frozen)
        obstacles: Mapping[str, Failure] | None = None,
        track_record: Mapping[str, float] | None = None,
    ) -> None:
        """`obstacles` names the workers that are known to be unfit, unhealthy or busy."""
        self.policy = policy
        self.traits = traits
        self.has_gap = lineup.has_gap
        self.started_at = now
        self.deadline = now + policy.timeout
        self.seats = [Seat(member) for member in lineup.members]
        self.by_strength = sorted(self.seats, key=lambda seat: seat.member.rank)
        self.strong = self.by_strength[0]
        self.reducing = traits.after_tool_result and not policy.safety_critical
        self.waits_for_all = policy.wait_for_all or policy.safety_critical
        self.quorum = 1 if self.reducing else quorum_of(policy, len(self.seats))

        self.running: list[Seat] = []
        self.tally = Tally(track_record or {})
        self.synthesis: Synthesize | None = None
        self.relayed: Seat | None = None
        self.relayed_at = 0.0
        if obstacles:
            skipped, self.strong = pass_over(
                self.by_strength,
                obstacles,
                self.quorum,
                critical=policy.safety_critical,
                has_gap=self.has_gap,
            )
            for seat, obstacle in skipped.items():
                seat.fail(obstacle)

    @property
    def needs_strong_vote(self) -> bool:
        return self.policy.safety_critical and self.has_gap

    @property
    def unasked(self) -> list[Seat]:
        """Strongest first."""
        return [seat for seat in self.by_strength if seat.status is Status.UNASKED]

    @property
    def reserves(self) -> list[Seat]:
        """Those worth asking before the turn fails. A hung one would only make it fail slowly."""
        passed_over = (Fault.BUSY, Fault.UNHEALTHY)
        return self.unasked + [
            seat for seat in self.by_strength if seat.fault in passed_over and seat.asked_at is None
        ]

    @property
    def first_answer_at(self) -> float | None:
        return self.tally.voters[0].ended_at if self.tally.voters else None

    def take(self, step: Ask | GiveUp | Relay | Synthesize, now: float) -> None:
        """Record that the driver carries out this step."""
        match step:
            case Ask(seats):
                for seat in seats:
                    seat.status, seat.failure = Status.RUNNING, None
                    seat.asked_at = seat.heard_at = seat.wrote_at = now
                self.running += seats
            case GiveUp(seats):
                for seat in seats:
                    self.end(seat, Failure(Fault.BUSY if seat.queued else Fault.SILENT), now)
            case Relay(seat):
                self.relayed, self.relayed_at = seat, now
            case Synthesize(author):
                self.close(now)
                self.synthesis = step
                self.take(Ask([author]), now)

    def end(self, seat: Seat, outcome: Vote | Failure, now: float) -> None:
        """Record a running worker's outcome."""
        self.running.remove(seat)
        seat.ended_at = now
        if isinstance(outcome, Failure):
            seat.fail(outcome)
            return
        seat.status, seat.vote = Status.ANSWERED, outcome
        if self.synthesis is None:
            self.tally.add(seat)

    def cut_short(self, now: float) -> None:
        """The gateway is stopping. A safety-critical turn then fails, unless it has heard everyone."""
        self.deadline = min(self.deadline, now)
        if self.policy.safety_critical:
            self.quorum = max(self.quorum, len(self.tally.voters) + len(self.running))

    def close(self, now: float) -> None:
        """Account for the workers that the decision leaves behind."""
        for seat in self.running:
            seat.status = Status.TIMEOUT if now >= self.deadline else Status.CANCELLED
            seat.ended_at = now
        self.running = []
        for seat in self.unasked:
            seat.status = Status.SKIPPED
