"""The scores of all pools, and their averages by kind. This is the whole of the JSON output."""

from collections.abc import Iterable
from statistics import fmean

from msgspec import Struct

from app.decision.strategies import STRATEGIES
from app.evaluation.scores import PoolScore


class Average(Struct):
    """Over the pools of one kind, each set counting once."""

    pool: str
    sets: int
    best_model: float
    mesh: float
    learnt: float | None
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
        learnt=_mean(pool.learnt.accuracy.value for pool in pools if pool.learnt)
        if all(pool.learnt for pool in pools)
        else None,
        strategies=strategies,
        dissent_auroc=_mean(pool.dissent_auroc for pool in pools),
        cascade_strong_spared=_mean(pool.strategies["cascade"].strong_spared for pool in pools),
        timed_accuracy=fmean(pool.timed.accuracy.value for pool in pools),
        time_share=fmean(pool.timed.time_share for pool in pools),
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
