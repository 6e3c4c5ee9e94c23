"""Plays recorded questions through the gateway's own core."""

from collections.abc import Sequence
from functools import cached_property

from app.decision.attempt import Attempt, Purpose
from app.decision.ballot import backed_voters, ballot_of
from app.decision.dissent import measure
from app.decision.dollars import total
from app.decision.policy import Policy
from app.decision.steps import Ship
from app.decision.turn import Turn
from app.evaluation.script import Script
from app.evaluation.simulation import Performance, simulate
from app.pool.tiers import Lineup, Member
from app.pool.track import TrackRecord
from app.pool.trust import NO_TRUST, Ballot, Label, Trust

# Stands for whichever worker gave the recorded verdicts.
_JUDGE = Member("judge", 1, "small", 1, rank=-1)


class Played:
    """One turn, played to its end."""

    def __init__(
        self, script: Script, lineup: Lineup, policy: Policy, track: TrackRecord, trust: Trust
    ) -> None:
        self.script = script
        judges = [_JUDGE] if script.item.verdicts and policy.judge != "off" else []
        self.turn = turn = Turn(
            lineup, policy, 0, traits=script.traits, track_record=track.scores, trust=trust, judges=judges
        )
        self._costs: list[float | None] = []
        ending, self.seconds = simulate(turn, self._perform, hurry=True)
        self.ship = ending if isinstance(ending, Ship) else None
        self.grade = script.grade(self.ship)
        if self.ship:
            track.learn(backed_voters(turn))

    def _perform(self, attempt: Attempt) -> Performance:
        performance = self.script.perform(attempt, len(self.turn.attempts_for(Purpose.SECOND_LOOK)))
        self._costs.append(performance.cost)
        return performance

    @property
    def correct(self) -> bool:
        """False too when nothing shipped."""
        return self.grade.right

    @property
    def calls(self) -> int:
        """For an answer, and so not the judge's."""
        return sum(attempt.pair is None for attempt in self.turn.attempts)

    @property
    def cost(self) -> float | None:
        return total(self._costs)

    @cached_property
    def dissent(self) -> float | None:
        return measure(self.turn, self.ship).ratio if self.ship else None

    @cached_property
    def ballot(self) -> Ballot:
        return ballot_of(self.turn, self.ship)

    @property
    def p_correct(self) -> float:
        return self.turn.trust.p_correct(self.ballot) or 0

    @property
    def label(self) -> Label:
        """What feedback on this turn would teach."""
        right = (w.name for w in self.turn.workers if self.script.samples[w.name][0].grade.right)
        return Label(self.ballot, tuple(right))


def replayable(policy: Policy, **changes: object) -> Policy:
    """A recording holds no synthesis and no person's verdict, so neither can be replayed."""
    return policy.model_copy(update={"synthesis": "never", "safety_critical": False} | changes)


def play_all(
    scripts: Sequence[Script], lineup: Lineup, policy: Policy, trusts: Sequence[Trust] = (NO_TRUST,)
) -> list[Played]:
    """Every turn in order, with a track record that starts empty. The turns take `trusts` in rotation."""
    track = TrackRecord()
    return [
        Played(script, lineup, policy, track, trusts[at % len(trusts)]) for at, script in enumerate(scripts)
    ]


def mean_cost(turns: Sequence[Played]) -> float | None:
    cost = total(turn.cost for turn in turns)
    return None if cost is None else cost / len(turns)
