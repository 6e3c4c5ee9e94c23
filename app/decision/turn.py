"""Everything that has happened in one turn. Only `apply` changes it, and it decides nothing."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from msgspec import Struct

from app.agreement import Agreement
from app.chat.output_format import OutputFormat
from app.chat.reply import Failure, Fault
from app.chat.request import Request
from app.decision import events, steps
from app.decision.attempt import Attempt, Outcome, Purpose, Status, Voter, status_after
from app.decision.policy import Policy
from app.decision.tally import Tally
from app.decision.vote import Vote
from app.pool.eligibility import pass_over, quorum_of
from app.pool.tiers import Lineup, Member
from app.pool.trust import NO_TRUST, Trust


class Traits(Struct, frozen=True):
    """What a decision needs to know about the request."""

    live: bool = False
    """Text can be relayed: the caller streams, and would accept text that nothing has checked."""
    after_tool_result: bool = False
    offers_tools: bool = False
    output_format: OutputFormat | None = None
    deterministic: bool = False
    """It has temperature 0 or a seed, so a second sample would only repeat the first."""

    @classmethod
    def of(cls, request: Request, *, direct: bool = False) -> Self:
        text_needs_no_check = direct or not (request.toolbox.call_required or request.output_format)
        return cls(
            live=request.stream and text_needs_no_check,
            after_tool_result=request.after_tool_result and not direct,
            offers_tools=bool(request.toolbox.tools),
            output_format=request.output_format,
            deterministic=direct
            or request.params.get("temperature") == 0
            or request.params.get("seed") is not None,
        )


class Turn:
    def __init__(
        self,
        lineup: Lineup,
        policy: Policy,
        now: float,
        *,
        traits: Traits = Traits(),  # noqa: B008 (frozen)
        obstacles: Mapping[str, Failure] | None = None,
        track_record: Mapping[str, float] | None = None,
        trust: Trust = NO_TRUST,
        judges: Sequence[Member] = (),
    ) -> None:
        """`obstacles` names the workers known to be unfit, unhealthy or busy. `judges` come best first."""
        self.policy, self.traits, self.judges = policy, traits, judges
        self.track_record = track_record or {}
        self.workers, self.by_strength, self.has_gap = lineup.members, lineup.by_strength, lineup.has_gap
        self.started_at = now
        self.deadline = now + policy.timeout
        critical = policy.safety_critical
        self.trust = trust
        self.reducing = traits.after_tool_result and policy.uses_reducer
        self.quorum = 1 if self.reducing else quorum_of(len(self.workers), policy.quorum, critical=critical)
        self.skipped: dict[str, Failure] = {}
        self.strong = self.by_strength[0]
        if obstacles:
            self.skipped, self.strong = pass_over(lineup, obstacles, self.quorum, critical=critical)

        self.attempts: list[Attempt] = []
        self.first_attempts: dict[str, Attempt] = {}
        """Each asked worker's attempt at an answer, by its name."""
        self.unfinished: list[Attempt] = []
        self.answering: list[Attempt] = []
        """Those of `first_attempts` that are running."""
        self.voter_of: dict[Attempt, Voter] = {}
        self.tally = Tally()
        self.vote_is_closed = self.stopping = self.caller_left = False
        self.best_draft: steps.Ship | None = None
        """What ships if the synthesis, once asked for, fails."""
        self.relayed: Attempt | None = None
        self.under_review: steps.Ship | None = None
        self.relayed_at = self.paused_at = 0.0
        self.reviewed: events.Reviewed | None = None

    @property
    def weights(self) -> Mapping[str, float]:
        """A safety-critical turn picks its answer as if nothing was learnt, so labels can only hold more."""
        return {} if self.policy.safety_critical else self.trust.weights

    @property
    def waits_for_all(self) -> bool:
        return self.policy.wait_for_all or self.policy.safety_critical

    @property
    def needs_strong_vote(self) -> bool:
        return self.policy.safety_critical and self.has_gap

    @property
    def unasked(self) -> list[Member]:
        """Strongest first."""
        return [
            w for w in self.by_strength if w.name not in self.first_attempts and w.name not in self.skipped
        ]

    @property
    def reserves(self) -> list[Member]:
        """Those worth asking before the turn fails. A hung one would only make it fail slowly."""
        if len(self.answering) == len(self.workers):
            return []
        passed_over = {
            name for name, why in self.skipped.items() if why.fault in (Fault.BUSY, Fault.UNHEALTHY)
        }
        passed_over |= {
            name for name, a in self.first_attempts.items() if a.fault is Fault.BUSY and not a.last_resort
        }
        return self.unasked + [worker for worker in self.by_strength if worker.name in passed_over]

    @property
    def answer_count(self) -> int:
        """How many workers have voted. A further sample adds a vote, but no worker."""
        return sum(voter.attempt.purpose is Purpose.ANSWER for voter in self.tally.voters)

    def attempts_for(self, purpose: Purpose) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.purpose is purpose]

    def samples_of(self, worker: Member) -> list[Voter]:
        return [voter for voter in self.tally.voters if voter.worker is worker]

    def failure_of(self, worker: Member) -> Failure | None:
        attempt = self.first_attempts.get(worker.name)
        return attempt.failure if attempt else self.skipped.get(worker.name)

    def apply(self, event: events.Event, now: float) -> None:
        # These two come with every read from a worker, so they are tried first.
        if type(event) is events.Wrote:
            attempt = event.attempt
            attempt.last_byte_at = attempt.last_token_at = now
            attempt.queued, attempt.has_text_to_show = False, event.has_text_to_show
            if attempt.first_token_at is None:
                attempt.first_token_at = now
        elif type(event) is events.Heard:
            event.attempt.last_byte_at, event.attempt.queued = now, False
        elif isinstance(event, steps.Action):
            self._apply_action(event, now)
        else:
            self._apply_news(event, now)

    def _apply_action(self, action: steps.Action, now: float) -> None:
        match action:
            case steps.Ask(workers, purpose, last_resort):
                for worker in workers:
                    self._begin(Attempt(worker, purpose, now, now, now, last_resort=last_resort))
            case steps.AskJudge(judge, pairs):
                for pair in pairs:
                    self._begin(Attempt(judge, Purpose.JUDGE, now, now, now, pair))
            case steps.Synthesize(author, best_draft):
                self.best_draft = best_draft
                self._begin(Attempt(author, Purpose.SYNTHESIS, now, now, now))
            case steps.GiveUp(attempts):
                for attempt in attempts:
                    self._end(attempt, Failure(Fault.BUSY if attempt.queued else Fault.SILENT), now)
            case steps.Dismiss(attempts):
                self._leave_behind(attempts, now)
            case steps.CloseVote():
                self.vote_is_closed = True
                self._leave_behind(self.answering, now)
            case steps.Relay(attempt):
                self.relayed, self.relayed_at = attempt, now
            case steps.Review(proposed):
                self.under_review, self.paused_at = proposed, now

    def _apply_news(self, event: events.Event, now: float) -> None:
        match event:
            case events.Ended(attempt, outcome):
                self._end(attempt, outcome, now)
            case events.Spent(attempt, spending):
                attempt.spending = spending
            case events.Closed():
                self._leave_behind(self.unfinished, now)
            case events.Queued(attempt):
                attempt.queued = True
            case events.Reviewed():
                self.reviewed = event
            case events.Shutdown(by):
                self.stopping, self.deadline = True, min(self.deadline, by)
            case events.CallerLeft():
                self.caller_left = True

    def _begin(self, attempt: Attempt) -> None:
        self.attempts.append(attempt)
        self.unfinished.append(attempt)
        if attempt.purpose is Purpose.ANSWER:
            self.first_attempts[attempt.worker.name] = attempt
            self.answering.append(attempt)
            self.skipped.pop(attempt.worker.name, None)

    def _end(self, attempt: Attempt, outcome: Outcome, now: float) -> None:
        attempt.outcome = outcome
        self._stop(attempt, status_after(attempt.failure), now)
        if isinstance(outcome, Vote):
            voter = self.voter_of[attempt] = Voter(attempt, outcome, now)
            if attempt.purpose is not Purpose.SYNTHESIS:
                self.tally.add(voter)
        elif isinstance(outcome, Agreement) and attempt.pair:
            self.tally.add_verdict(attempt.pair, outcome)
        elif attempt is self.first_attempts.get(self.strong.name) and not self.policy.safety_critical:
            self._replace_strong()

    def _replace_strong(self) -> None:
        """The next big worker stands in for one that failed, so that small ones do not pre-empt it either."""
        if self.has_gap and not self.relayed:
            at_work = (
                worker
                for worker in self.by_strength
                if worker.name in self.first_attempts and not self.failure_of(worker)
            )
            self.strong = next((worker for worker in at_work if not worker.small), self.strong)

    def _leave_behind(self, attempts: Iterable[Attempt], now: float) -> None:
        for attempt in list(attempts):
            self._stop(attempt, Status.TIMEOUT if now >= self.deadline else Status.CANCELLED, now)

    def _stop(self, attempt: Attempt, status: Status, now: float) -> None:
        attempt.status, attempt.ended_at = status, now
        self.unfinished.remove(attempt)
        if attempt.purpose is Purpose.ANSWER:
            self.answering.remove(attempt)
