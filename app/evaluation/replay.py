"""Plays a recorded turn through the gateway's own core, on a simulated clock."""

import msgspec
from msgspec import Struct, structs

from app.agreement import AGREEMENT_THRESHOLD, Answer, read_answer, similarity
from app.chat.history import normalise
from app.chat.reply import Reply
from app.chat.request import CHARS_PER_TOKEN
from app.decision.attempt import Attempt
from app.decision.dissent import measure
from app.decision.policy import Policy
from app.decision.report import backed_voters
from app.decision.steps import Ship
from app.decision.turn import Turn
from app.decision.vote import Examiner, Unusable, Vote
from app.evaluation.records import Item, Output
from app.evaluation.simulation import Performance, simulate
from app.pool.tiers import Lineup
from app.pool.track import TrackRecord

# For a reply that was recorded without its time: about what one mid-sized model writes on one GPU.
TOKENS_PER_SECOND = 30


class Take(Struct, frozen=True):
    """What one model does when it is asked one question."""

    outcome: Vote | Unusable
    correct: bool
    first_token_s: float
    seconds: float


class Script:
    """One question, with every reply read once however many pools and strategies replay it."""

    def __init__(self, item: Item, policy: Policy) -> None:
        self._examiner = Examiner(lambda: normalise(item.messages), policy)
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
    def perform(attempt: Attempt) -> Performance:
        take = script.takes[attempt.worker.name]
        return Performance(take.outcome, take.first_token_s, take.seconds)

    turn = Turn(lineup, policy, 0, track_record=track.scores)
    ending, now = simulate(turn, perform)
    calls, asked_strong = len(turn.attempts), turn.strong.name in turn.first_attempts
    if not isinstance(ending, Ship) or not turn.tally.voters:
        return Played(False, None, now, calls, asked_strong)
    track.learn(backed_voters(turn))
    take = script.takes[ending.voter.worker.name]
    correct = take.correct if ending.mean is None else script.is_right_number(ending.mean)
    return Played(correct, measure(turn, ending).at_worst, now, calls, asked_strong)
