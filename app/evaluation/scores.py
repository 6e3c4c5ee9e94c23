"""The scores of one pool, and their averages. These are also the JSON output; shares run from 0 to 1."""

from collections.abc import Iterable
from statistics import fmean

from msgspec import Struct

from app.decision.policy import Policy
from app.decision.strategies import STRATEGIES
from app.evaluation.replay import Played, Script, play_all
from app.evaluation.stats import Estimate, auroc, difference, proportion
from app.pool.tiers import Lineup

# Each level holds the turns whose dissent is above the one before and at most this.
DISSENT_LEVELS = (0, 0.25, 0.5, 0.75, 1)


class StrategyScore(Struct):
    accuracy: Estimate
    calls_saved: float
    """The share of calls to workers that were never made."""
    strong_spared: float | None
    """The share of turns in which the strong worker was not asked; None without a quality gap."""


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
    timed: Timing


class Average(Struct):
    """Over the pools of one kind, each set counting once."""

    pool: str
    sets: int
    best_model: float
    mesh: float
    strategies: dict[str, float]
    dissent_auroc: float | None
    cascade_strong_spared: float | None
    timed_accuracy: float
    time_share: float


class Scores(Struct):
    pools: list[PoolScore]
    averages: list[Average]
    dissent_auroc: float | None
    """The mean over all pools."""


def score_pool(name: str, kind: str, scripts: list[Script], lineup: Lineup, policy: Policy) -> PoolScore:
    # A recording holds no synthesis and no person's verdict, so neither can be replayed.
    policy = policy.model_copy(update={"synthesis": "never", "safety_critical": False})
    heard = {
        strategy: play_all(
            scripts, lineup, policy.model_copy(update={"strategy": strategy, "wait_for_all": True})
        )
        for strategy in STRATEGIES
    }
    mesh = heard[policy.strategy]
    alone = {m.name: [script.takes[m.name].correct for script in scripts] for m in lineup.members}
    best = max(alone, key=lambda model: sum(alone[model]))
    gain = difference([turn.correct for turn in mesh], alone[best])
    rated = [(turn.dissent, turn.correct) for turn in mesh if turn.dissent is not None]
    return PoolScore(
        set=name,
        pool=kind,
        questions=len(scripts),
        strong=lineup.strong.name if lineup.has_gap and lineup.strong else None,
        strategy=policy.strategy,
        models={model: proportion(outcomes) for model, outcomes in alone.items()},
        best_model=best,
        strategies={strategy: _strategy_score(turns, lineup) for strategy, turns in heard.items()},
        gain=gain,
        beats_best_model=gain.low > 0,
        dissent=_levels(rated),
        dissent_auroc=auroc([d for d, right in rated if not right], [d for d, right in rated if right]),
        timed=_timing(play_all(scripts, lineup, policy), mesh),
    )


def _strategy_score(turns: list[Played], lineup: Lineup) -> StrategyScore:
    return StrategyScore(
        accuracy=proportion([turn.correct for turn in turns]),
        calls_saved=1 - fmean(turn.calls for turn in turns) / len(lineup.members),
        strong_spared=fmean(not turn.asked_strong for turn in turns) if lineup.has_gap else None,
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


def summarise(pools: list[PoolScore]) -> Scores:
    kinds = dict.fromkeys(pool.pool for pool in pools)
    averages = [_average([pool for pool in pools if pool.pool == kind]) for kind in kinds]
    return Scores(pools, averages, _mean(pool.dissent_auroc for pool in pools))


def _average(pools: list[PoolScore]) -> Average:
    strategies = {s: fmean(pool.strategies[s].accuracy.value for pool in pools) for s in STRATEGIES}
    return Average(
        pool=pools[0].pool,
        sets=len(pools),
        best_model=fmean(pool.models[pool.best_model].value for pool in pools),
        mesh=strategies[pools[0].strategy],
        strategies=strategies,
        dissent_auroc=_mean(pool.dissent_auroc for pool in pools),
        cascade_strong_spared=_mean(pool.strategies["cascade"].strong_spared for pool in pools),
        timed_accuracy=fmean(pool.timed.accuracy.value for pool in pools),
        time_share=fmean(pool.timed.time_share for pool in pools),
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
