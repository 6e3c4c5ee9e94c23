"""Plays a recorded turn through the gateway's own core, on a simulated clock."""

from collections.abc import Mapping

import msgspec
from msgspec import Struct, structs

from app.agreement import AGREEMENT_THRESHOLD, Answer, read_answer, similarity
from app.chat.reply import Failure, Reply
from app.chat.request import CHARS_PER_TOKEN
from app.decision.decide import decide
from app.decision.dissent import dissent
from app.decision.policy import Policy
from app.decision.report import backed_voters
from app.decision.seat import Seat
from app.decision.steps import Fail, Review, Ship, Wait
from app.decision.turn import Turn
from app.decision.vote import Examiner, Vote
from app.evaluation.records import Item, Output
from app.pool.tiers import Lineup
from app.pool.track import TrackRecord

# For a reply that was recorded without its time: about what one mid-sized model writes on one GPU.
TOKENS_PER_SECOND = 30


class Take(Struct, frozen=True):
    """What one model does when it is asked one question."""

    outcome: Vote | Failure
    correct: bool
    first_token_s: float
    seconds: float


class Script:
    """One question, with every reply read once however many pools and strategies replay it."""

    def __init__(self, item: Item, vote_on: str | None) -> None:
        self._examiner = Examiner(item.prompt, vote_on)
        self._item = item
        self._gold: list[Answer] | None = None
        self.takes = {name: self._take(output) for name, output in item.outputs.items()}

    def is_right(self, answer: Answer) -> bool:
        if self._gold is None:
            golds = self._item.gold if isinstance(self._item.gold, list) else [self._item.gold]
            texts = (gold if isinstance(gold, str) else msgspec.json.encode(gold).decode() for gold in golds)
            self._gold = [read_answer(self._examiner.question, text) for text in texts]
        return any(similarity(answer, gold) >= AGREEMENT_THRESHOLD for gold in self._gold)

    def is_right_number(self, number: float) -> bool:
        """For a mean, which may be no model's own answer."""
        for take in self.takes.values():
            if (
                isinstance(take.outcome, Vote)
                and take.outcome.answer
                and take.outcome.answer.number == number
            ):
                return take.correct
        return self.is_right(read_answer(self._examiner.question, f"{number:.12g}"))

    def _take(self, output: Output) -> Take:
        text = output.content or ""
        outcome = self._examiner.examine(Reply(text, finish_reason=output.finish_reason))
        correct = output.correct
        if isinstance(outcome, Vote):
            if output.confidence is not None:
                outcome = structs.replace(outcome, confidence=output.confidence)
            if correct is None and outcome.answer:
                correct = self.is_right(outcome.answer)
        seconds = output.seconds
        if seconds is None:
            seconds = (len(text) / CHARS_PER_TOKEN + 1) / TOKENS_PER_SECOND
        return Take(outcome, bool(correct), output.first_token_seconds or 0, seconds)


class Played(Struct, frozen=True):
    correct: bool
    """False too when nothing shipped."""
    dissent: float | None
    seconds: float
    calls: int
    asked_strong: bool


def play_all(scripts: list[Script], lineup: Lineup, policy: Policy) -> list[Played]:
    """Every turn in order, with a track record that starts empty and never sees a label."""
    track = TrackRecord()
    return [_play(script, lineup, policy, track) for script in scripts]


def _play(script: Script, lineup: Lineup, policy: Policy, track: TrackRecord) -> Played:
    turn, now = Turn(lineup, policy, 0, track_record=track.scores), 0.0
    while not isinstance(step := decide(turn, now), Ship | Review | Fail):
        if isinstance(step, Wait):
            now = _advance(turn, script.takes, step.until)
        else:
            turn.take(step, now)
    turn.close(now)
    asked = [seat for seat in turn.seats if seat.asked_at is not None]
    if not isinstance(step, Ship):
        return Played(False, None, now, len(asked), turn.strong in asked)
    track.learn(backed_voters(turn))
    correct = script.takes[step.seat.name].correct if step.mean is None else script.is_right_number(step.mean)
    return Played(correct, dissent(turn, step), now, len(asked), turn.strong in asked)


def _advance(turn: Turn, takes: Mapping[str, Take], until: float) -> float:
    """Move on to the next reply, or to `until` if that comes first, and return the new time."""

    def ends_at(seat: Seat) -> float:
        return (seat.asked_at or 0) + takes[seat.name].seconds

    first = min(turn.running, key=ends_at, default=None)
    now = min(until, ends_at(first)) if first else until
    for seat in turn.running:
        writes_from = (seat.asked_at or 0) + takes[seat.name].first_token_s
        if writes_from <= now:
            seat.writing_since, seat.heard_at, seat.wrote_at = writes_from, now, now
    if first and ends_at(first) <= now:
        turn.end(first, takes[first.name].outcome, now)
    return now
