"""One recorded question. Each reply is read and graded once, however many pools and strategies replay it."""

from collections.abc import Hashable, Iterator
from itertools import combinations

from msgspec import Struct, field, structs

from app.agreement import Agreement, Answer, compare
from app.chat.reply import Failure, Fault, Reply
from app.chat.size import CHARS_PER_TOKEN
from app.decision.attempt import Attempt, Purpose
from app.decision.fields import merged_text
from app.decision.policy import Policy
from app.decision.steps import Ship
from app.decision.turn import Traits
from app.decision.vote import Examiner, Unusable, Vote
from app.evaluation.grading import Gold, Grade
from app.evaluation.records import Item, Output, pair_key
from app.evaluation.simulation import Performance

# For a reply that was recorded without its time: about what one mid-sized model writes on one GPU.
TOKENS_PER_SECOND = 30


class _Remembering(Vote, frozen=True):
    """Each pair of replies is compared once, and not again in every replay."""

    agreements: dict[Hashable, Agreement] = field(default_factory=dict)
    likenesses: dict[Hashable, float] = field(default_factory=dict)

    def compare(self, other: Vote) -> Agreement:
        if other.key not in self.agreements:
            self.agreements[other.key] = super().compare(other)
        return self.agreements[other.key]

    def likeness(self, other: Vote) -> float:
        if other.key not in self.likenesses:
            self.likenesses[other.key] = super().likeness(other)
        return self.likenesses[other.key]


class Sample(Struct, frozen=True):
    """One reply of one model."""

    performance: Performance
    grade: Grade

    @property
    def vote(self) -> Vote | None:
        return self.performance.outcome if isinstance(self.performance.outcome, Vote) else None


class Script:
    def __init__(self, item: Item, policy: Policy) -> None:
        request = item.request()
        self.item, self.traits = item, Traits.of(request)
        self.examiner = Examiner(lambda: request.messages, policy, request.toolbox, request.output_format)
        self._gold = Gold(item, policy.vote_on, self.examiner)
        self.samples = {
            name: [self._sample(each) for each in (output, *output.resamples)]
            for name, output in item.outputs.items()
        }
        """Each model's first reply, then its further ones."""

    def _sample(self, output: Output) -> Sample:
        reply = output.reply
        outcome: Vote | Unusable = self.examiner.examine(reply)
        if isinstance(outcome, Vote):
            confidence = outcome.confidence if output.confidence is None else output.confidence
            outcome = _Remembering(*structs.astuple(structs.replace(outcome, confidence=confidence)))
        seconds = output.seconds
        if seconds is None:
            chars = len(reply.text) + sum(len(call.name) + len(call.arguments) for call in reply.calls)
            seconds = (chars / CHARS_PER_TOKEN + 1) / TOKENS_PER_SECOND
        vote = outcome if isinstance(outcome, Vote) else None
        if output.correct is None:
            grade = self._gold.grade(vote)
        else:
            fields = self._gold.grade(vote).fields if self._gold.has_fields else {}
            grade = Grade(output.correct, fields=fields)
        return Sample(Performance(outcome, output.first_token_seconds or 0, seconds, output.cost), grade)

    def perform(self, attempt: Attempt, looks: int) -> Performance:
        """`looks` counts the turn's second looks. If not recorded, a look fails and a judge is unsure."""
        if attempt.pair is None:
            left = self.samples[attempt.worker.name][looks if attempt.purpose is Purpose.SECOND_LOOK else 0 :]
            return left[0].performance if left else Performance(Failure(Fault.UPSTREAM_ERROR), 0, 0, 0)
        verdict = self.item.verdicts.get(
            pair_key(*(vote.answer.reply for vote in attempt.pair if vote.answer))
        )
        if verdict is None:
            return Performance(Agreement.UNSURE, 0, 0, 0)
        return Performance(verdict.agreement, 0, verdict.seconds, verdict.cost)

    def grade(self, ship: Ship | None) -> Grade:
        """A mean or a merged record may be no model's own answer."""
        if ship is None:
            return self._gold.grade(None)
        if ship.mean is None and not ship.merged:
            return next(s.grade for s in self.samples[ship.voter.worker.name] if s.vote is ship.voter.vote)
        vote = self.examiner.examine(Reply(merged_text(ship) if ship.merged else f"{ship.mean:.12g}"))
        if not isinstance(vote, Vote):
            return self.grade(None)
        for sample, answer in self._answers():
            if sample.vote and (
                vote.compare(sample.vote) is Agreement.SAME if ship.merged else answer.number == ship.mean
            ):
                return sample.grade
        return self._gold.grade(vote)

    def unsure_pairs(self) -> Iterator[tuple[Answer, Answer]]:
        """What any pool of these models could ask a judge, and what grading could."""
        distinct = {answer.reply: answer for _, answer in self._answers()}
        yield from (pair for pair in combinations(distinct.values(), 2) if compare(*pair) is Agreement.UNSURE)
        if any(output.correct is None for output in self.item.outputs.values()):
            yield from (
                (gold, answer) for answer in distinct.values() for gold in self._gold.unsure_against(answer)
            )

    def _answers(self) -> Iterator[tuple[Sample, Answer]]:
        every = (sample for samples in self.samples.values() for sample in samples)
        return ((sample, sample.vote.answer) for sample in every if sample.vote and sample.vote.answer)
