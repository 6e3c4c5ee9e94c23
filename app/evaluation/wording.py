"""Scores as rows and sentences for people."""

from app.evaluation.scores import Average, PoolScore
from app.evaluation.stats import Estimate

_BAR_CELLS = 25
Row = tuple[str | int | None, ...]


def percent(share: float | None) -> str | None:
    return None if share is None else f"{100 * share:.1f}"


def _ratio(value: float | None) -> str | None:
    return None if value is None else f"{value:.3f}"


def bar(low: float, high: float | None = None) -> str:
    """Solid up to `low`, and shaded from there to `high`."""
    solid = round(low * _BAR_CELLS)
    return "█" * solid + "░" * (round((high or low) * _BAR_CELLS) - solid)


def _estimate(accuracy: Estimate) -> Row:
    interval = f"{percent(accuracy.low)}-{percent(accuracy.high)}"
    return percent(accuracy.value), interval, bar(accuracy.low, accuracy.high)


def model_rows(score: PoolScore) -> list[Row]:
    return [
        (name + " (strong)" * (name == score.strong), *_estimate(accuracy))
        for name, accuracy in score.models.items()
    ]


def strategy_rows(score: PoolScore) -> list[Row]:
    return [
        (name + " *" * (name == score.strategy), *_estimate(strategy.accuracy), percent(strategy.calls_saved))
        for name, strategy in score.strategies.items()
    ]


def dissent_rows(score: PoolScore) -> list[Row]:
    return [
        (
            f"up to {level.up_to:g}" if level.up_to else "0",
            level.turns,
            percent(level.wrong),
            bar(level.wrong),
        )
        for level in score.dissent
    ]


def average_row(average: Average) -> Row:
    shares = (average.best_model, average.mesh, average.timed_accuracy, average.time_share)
    cascade = (average.strategies["cascade"], average.cascade_strong_spared)
    return average.pool, average.sets, *map(percent, (*shares, *cascade)), _ratio(average.dissent_auroc)


def findings(score: PoolScore) -> list[str]:
    timed = score.timed
    lines = [
        f"Not waiting for all: {percent(timed.accuracy.value)}% right in {timed.mean_seconds:.1f} s a turn, "
        f"{timed.time_share:.0%} of the time that waiting takes."
    ]
    if score.dissent_auroc is not None:
        lines.append(
            f"Dissent predicts a wrong answer with an AUROC of {score.dissent_auroc:.3f} (chance is 0.5)."
        )
    if (spared := score.strategies["cascade"].strong_spared) is not None:
        lines.append(f"cascade spares {score.strong} on {spared:.0%} of turns.")
    return [*lines, verdict(score)]


def verdict(score: PoolScore) -> str:
    gain = score.gain
    figures = f"{100 * gain.value:+.1f} points (95% interval {100 * gain.low:+.1f} to {100 * gain.high:+.1f})"
    if score.beats_best_model:
        return f"The mesh beats its best model, {score.best_model}: {figures}."
    if gain.value > 0:
        return f"The mesh is not clearly better than {score.best_model} alone: {figures}."
    return f"The mesh does no better than {score.best_model} alone: {figures}."
