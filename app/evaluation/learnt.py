"""What a mesh would do once it has learnt from these questions, scored only on those that it did not see."""

from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

from app.decision.policy import Policy
from app.decision.review import is_too_risky
from app.evaluation.replay import Played, play_all, replayable
from app.evaluation.script import Script
from app.evaluation.stats import Estimate, calibration_error, difference, proportion
from app.pool.tiers import Lineup
from app.pool.trust import LABELS_FOR_P_CORRECT, Label, Trust
from app.pool.trust_fit import labels_to_use, learn

# Each question is decided with what the other three quarters taught.
FOLDS = 4
QUESTIONS_TO_LEARN = -(-LABELS_FOR_P_CORRECT * FOLDS // (FOLDS - 1))
MAX_ERRORS = (0.01, 0.05, 0.1)


class Acceptance(Struct):
    max_error: float
    accepted: float
    """The share of turns that this `max_error` leaves unflagged."""
    wrong: float | None
    """The share of those that were wrong."""


class Learnt(Struct):
    accuracy: Estimate
    gain: Estimate
    """Over the best model."""
    calibration_error: float
    acceptance: list[Acceptance]


def labels_of(
    scripts: Sequence[Script], lineup: Lineup, policy: Policy, played: Sequence[Played] = ()
) -> list[Label]:
    """One for each question, from a turn that hears every worker. `played` serves if it has those turns."""
    voting = replayable(policy, strategy="arbiter", wait_for_all=True, merge_fields=False, second_look=0)
    if not played or played[0].turn.policy != voting or any(each.turn.reducing for each in played):
        played = play_all(scripts, lineup, replayable(voting, after_tools="mesh"))
    return [turn.label for turn in played]


def learn_from(labels: Sequence[Label], lineup: Lineup, *, calibrate: bool = True) -> Trust:
    """The labels may name more workers than the lineup has."""
    models = {member.name: "" for member in lineup.members}
    return learn(labels[-labels_to_use(len(models)) :], models, calibrate=calibrate)


def held_out_trusts(labels: Sequence[Label], lineup: Lineup, *, calibrate: bool = True) -> list[Trust]:
    """For `play_all`: each has learnt from every question but those that it will decide."""
    others = ([label for at, label in enumerate(labels) if at % FOLDS != fold] for fold in range(FOLDS))
    return [learn_from(labels, lineup, calibrate=calibrate) for labels in others]


def score_learnt(turns: Sequence[Played], best_alone: Sequence[bool]) -> Learnt:
    correct, chances = [turn.correct for turn in turns], [turn.p_correct for turn in turns]
    acceptance = []
    for max_error in MAX_ERRORS:
        wrong = [
            not right for right, p in zip(correct, chances, strict=True) if not is_too_risky(p, max_error)
        ]
        acceptance.append(Acceptance(max_error, len(wrong) / len(turns), fmean(wrong) if wrong else None))
    return Learnt(
        proportion(correct), difference(correct, best_alone), calibration_error(chances, correct), acceptance
    )
