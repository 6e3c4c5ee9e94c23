"""The scores of one pool. These are also the JSON output; shares run from 0 to 1."""

from statistics import fmean

from msgspec import Struct

from app.decision.policy import Policy
from app.decision.strategies import STRATEGIES
from app.evaluation.advice import QUESTIONS_FOR_ADVICE, Advice, advise
from app.evaluation.grading import Grade
from app.evaluation.learnt import QUESTIONS_TO_LEARN, Learnt, held_out_trusts, labels_of, score_learnt
from app.evaluation.replay import Played, mean_cost, play_all, replayable
from app.evaluation.script import Script
from app.evaluation.stats import Estimate, auroc, difference, proportion
from app.pool.tiers import Candidate, Lineup, line_up

# Each level holds the turns whose dissent is above the one before and at most this.
DISSENT_LEVELS = (0, 0.25, 0.5, 0.75, 1)


class StrategyScore(Struct):
    accuracy: Estimate
    calls_saved: float
    """The share of calls to workers that were never made."""
    strong_spared: float | None
    """The share of turns in which the strong worker was not asked; None if no worker is cheaper."""
    cost: float | None
    """In dollars a turn, with no call cancelled; None where the recording has no costs."""


class FieldScore(Struct):
    accuracy: Estimate
    models: dict[str, float]


class SecondLook(Struct):
    looks: int
    accuracy: Estimate
    gain: Estimate
    """Over the same policy with none."""
    more_calls: float


class DissentLevel(Struct):
    up_to: float
    turns: int
    wrong: float


class Timing(Struct):
    """The policy with its early exits and deadlines, beside the same policy waiting for all."""

    accuracy: Estimate
    mean_seconds: float
    waiting_mean_seconds: float
    time_share: float


class PoolScore(Struct):
    set: str
    pool: str
    questions: int
    strong: str | None
    strategy: str
    """The configured one, to which the fields from `gain` on refer."""
    models: dict[str, Estimate]
    best_model: str
    strategies: dict[str, StrategyScore]
    """With all workers heard."""
    gain: Estimate
    """Over the best model."""
    beats_best_model: bool
    """The whole interval of the gain is above zero."""
    dissent: list[DissentLevel]
    dissent_auroc: float | None
    unsure_turns: int
    """Those that have no dissent to show, since every other voter is unsure."""
    timed: Timing
    fields: dict[str, FieldScore]
    wrong: list[str | int]
    """The ids of the questions that the mesh got wrong."""
    guessed_grades: int
    """How many replies neither a rule nor the judge could compare with the gold answer."""
    second_look: SecondLook | None
    learnt: Learnt | None = None
    advice: Advice | None = None


def score_pool(
    name: str, kind: str, scripts: list[Script], pool: list[Candidate], policy: Policy
) -> tuple[PoolScore, list[Played]]:
    """Also the configured policy's turns, with all workers heard."""
    lineup, hearing = line_up(pool), replayable(policy, wait_for_all=True)
    mesh = play_all(scripts, lineup, hearing)
    strategies = {
        each: _strategy_score(
            mesh
            if each == policy.strategy
            else play_all(scripts, lineup, replayable(hearing, strategy=each)),
            lineup,
        )
        for each in STRATEGIES
    }
    grades = {m.name: [script.samples[m.name][0].grade for script in scripts] for m in lineup.members}
    alone = {model: [grade.right for grade in each] for model, each in grades.items()}
    best = max(alone, key=lambda model: sum(alone[model]))
    gain = difference([turn.correct for turn in mesh], alone[best])
    rated = [(turn.dissent, turn.correct) for turn in mesh if turn.dissent is not None]
    score = PoolScore(
        set=name,
        pool=kind,
        questions=len(scripts),
        strong=lineup.strong.name if lineup.has_gap and lineup.strong else None,
        strategy=policy.strategy,
        models={model: proportion(outcomes) for model, outcomes in alone.items()},
        best_model=best,
        strategies=strategies,
        gain=gain,
        beats_best_model=gain.low > 0,
        dissent=_levels(rated),
        dissent_auroc=auroc([d for d, right in rated if not right], [d for d, right in rated if right]),
        unsure_turns=sum(
            p.dissent is None and p.ship is not None and len(p.turn.tally.voters) > 1 for p in mesh
        ),
        timed=_timing(play_all(scripts, lineup, replayable(policy)), mesh),
        fields=_field_scores([turn.grade for turn in mesh], grades),
        wrong=[turn.script.item.id for turn in mesh if not turn.correct],
        guessed_grades=sum(grade.guessed for each in grades.values() for grade in each),
        second_look=_second_look(scripts, lineup, hearing),
    )
    if len(scripts) >= QUESTIONS_FOR_ADVICE and len(pool) > 1:
        labels = labels_of(scripts, lineup, policy, mesh)
        score.advice = advise(scripts, pool, hearing, labels, mesh)
        if len(scripts) >= QUESTIONS_TO_LEARN:
            score.learnt = score_learnt(
                play_all(scripts, lineup, hearing, held_out_trusts(labels, lineup)), alone[best]
            )
    return score, mesh


def _strategy_score(turns: list[Played], lineup: Lineup) -> StrategyScore:
    spared = fmean(played.turn.strong.name not in played.turn.first_attempts for played in turns)
    return StrategyScore(
        accuracy=proportion([turn.correct for turn in turns]),
        calls_saved=1 - fmean(turn.calls for turn in turns) / len(lineup.members),
        strong_spared=spared if any(member.cheap for member in lineup.members) else None,
        cost=mean_cost(turns),
    )


def _field_scores(mesh: list[Grade], models: dict[str, list[Grade]]) -> dict[str, FieldScore]:
    """Each field is scored on the questions whose gold record has it."""

    def outcomes(grades: list[Grade], path: str) -> list[bool]:
        return [
            grade.fields.get(path, False)
            for grade, ours in zip(grades, mesh, strict=True)
            if path in ours.fields
        ]

    return {
        path: FieldScore(
            proportion(outcomes(mesh, path)),
            {model: fmean(outcomes(grades, path)) for model, grades in models.items()},
        )
        for path in dict.fromkeys(path for grade in mesh for path in grade.fields)
    }


def _second_look(scripts: list[Script], lineup: Lineup, policy: Policy) -> SecondLook | None:
    recorded = max(len(script.samples[member.name]) - 1 for script in scripts for member in lineup.members)
    if not recorded:
        return None
    looks = min(policy.second_look or recorded, recorded)
    without, looking = (play_all(scripts, lineup, replayable(policy, second_look=n)) for n in (0, looks))
    correct = [turn.correct for turn in looking]
    return SecondLook(
        looks=looks,
        accuracy=proportion(correct),
        gain=difference(correct, [turn.correct for turn in without]),
        more_calls=fmean(a.calls - b.calls for a, b in zip(looking, without, strict=True)),
    )


def _levels(rated: list[tuple[float, bool]]) -> list[DissentLevel]:
    wrong: dict[float, list[bool]] = {level: [] for level in DISSENT_LEVELS}
    for dissent, right in rated:
        wrong[next(level for level in DISSENT_LEVELS if dissent <= level)].append(not right)
    return [DissentLevel(level, len(turns), fmean(turns)) for level, turns in wrong.items() if turns]


def _timing(timed: list[Played], waiting: list[Played]) -> Timing:
    seconds, waiting_seconds = (fmean(turn.seconds for turn in turns) for turns in (timed, waiting))
    share = seconds / waiting_seconds if waiting_seconds else 1
    return Timing(proportion([turn.correct for turn in timed]), seconds, waiting_seconds, share)
