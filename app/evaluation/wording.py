"""Scores as rows and sentences for people."""

import json

from app.config.settings import DEFAULT_MESH
from app.evaluation.advice import Advice
from app.evaluation.averages import Average
from app.evaluation.learnt import QUESTIONS_TO_LEARN, Learnt
from app.evaluation.scores import PoolScore
from app.evaluation.stats import Estimate

_BAR_CELLS = 25
Row = tuple[str | int | None, ...]


def percent(share: float | None) -> str | None:
    return None if share is None else f"{100 * share:.1f}"


def _ratio(value: float | None) -> str | None:
    return None if value is None else f"{value:.3f}"


def _dollars(cost: float | None) -> str | None:
    """For a thousand turns."""
    return None if cost is None else f"{1000 * cost:,.2f}"


def _points(gain: Estimate) -> str:
    return f"{100 * gain.value:+.1f} points (95% interval {100 * gain.low:+.1f} to {100 * gain.high:+.1f})"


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
        (
            name + " *" * (name == score.strategy),
            *_estimate(strategy.accuracy),
            percent(strategy.calls_saved),
            _dollars(strategy.cost),
        )
        for name, strategy in score.strategies.items()
    ]


def field_rows(score: PoolScore) -> list[Row]:
    return [
        (path, *_estimate(field.accuracy), f"{percent(field.models[best])} {best}")
        for path, field in score.fields.items()
        for best in [max(field.models, key=field.models.__getitem__)]
    ]


def acceptance_rows(learnt: Learnt) -> list[Row]:
    return [
        (f"{each.max_error:g}", percent(each.accepted), percent(each.wrong), bar(each.accepted))
        for each in learnt.acceptance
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
    shares = (average.best_model, average.mesh, average.learnt, average.timed_accuracy, average.time_share)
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
    if score.unsure_turns:
        lines.append(f"{score.unsure_turns} turns have no dissent to show, as every other voter is unsure.")
    if (spared := score.strategies["cascade"].strong_spared) is not None:
        lines.append(f"cascade spares {score.strong} on {spared:.0%} of turns.")
    if look := score.second_look:
        lines.append(
            f"second_look = {look.looks} gives {_points(look.gain)}, "
            f"for {look.more_calls:.2f} more calls a turn."
        )
    if score.guessed_grades:
        lines.append(
            f"{score.guessed_grades} replies could be graded only by a guess. "
            "Give a judge with --config, or each output's `correct`."
        )
    if learnt := score.learnt:
        lines.append(
            f"With --learn: {percent(learnt.accuracy.value)}% right on questions held back, "
            f"{_points(learnt.gain)} on the best model."
        )
    elif len(score.models) > 1:
        lines.append(
            f"With {QUESTIONS_TO_LEARN} questions, this would also show what --learn and max_error give."
        )
    return [*lines, verdict(score)]


def advice(advised: Advice, mesh: str) -> list[str]:
    cost = "" if advised.cost is None else f", at ${_dollars(advised.cost)} for 1,000 turns"
    right, calls = f"{percent(advised.accuracy.value)}% right", f"Calls a turn: {advised.calls:.1f}{cost}."
    if advised.fell_back:
        lines = [
            "Advice: keep the whole pool. What was chosen on half of the questions did worse on the rest.",
            f"On those {advised.questions} the whole pool is {right}. {calls}",
        ]
    else:
        lines = [
            "Advice: this is the smallest pool within noise of the best, chosen on half of the questions.",
            f"On the other {advised.questions} it is {right}, {_points(advised.gain)} on the whole pool.",
            calls,
        ]
    if len(advised.workers) == 1:
        lines.append("One model has no dissent, so keep a second if you want doubtful answers flagged.")
    if advised.learn:
        lines.append("It needs what --learn teaches.")
    header = "[mesh]" if mesh == DEFAULT_MESH else f"[meshes.{json.dumps(mesh, ensure_ascii=False)}]"
    return [*lines, "", header, *advised.config.split("\n")]


def verdict(score: PoolScore) -> str:
    gain = score.gain
    figures = _points(gain)
    if score.beats_best_model:
        return f"The mesh beats its best model, {score.best_model}: {figures}."
    if gain.value > 0:
        return f"The mesh is not clearly better than {score.best_model} alone: {figures}."
    return f"The mesh does no better than {score.best_model} alone: {figures}."
