"""Prints the scores of `meshgate eval` for people."""

from app.cli.show import say, table
from app.evaluation import wording
from app.evaluation.averages import Scores
from app.evaluation.scores import PoolScore

_ACCURACY = ("right %", "95% interval", "")
_AVERAGES = (
    "pool",
    "sets",
    "best model",
    "mesh",
    "learnt",
    "not waiting",
    "time",
    "cascade",
    "spared",
    "AUROC",
)


def show_scores(scores: Scores, mesh: str) -> None:
    for score in scores.pools:
        _show_pool(score, mesh)
    if len(scores.pools) > len(scores.averages):
        say("Averages over the sets, in %\n")
        table(_AVERAGES, map(wording.average_row, scores.averages))
        if scores.dissent_auroc is not None:
            say(f"\n  Mean AUROC of dissent: {scores.dissent_auroc:.3f}")


def _show_pool(score: PoolScore, mesh: str) -> None:
    say(f"{score.set}, pool {score.pool}: {score.questions} questions\n")
    acceptance = wording.acceptance_rows(score.learnt) if score.learnt else []
    for columns, rows in (
        (("model", *_ACCURACY), wording.model_rows(score)),
        (("strategy", *_ACCURACY, "calls saved %", "$ for 1,000"), wording.strategy_rows(score)),
        (("field", *_ACCURACY, "best model %"), wording.field_rows(score)),
        (("dissent", "turns", "wrong %", ""), wording.dissent_rows(score)),
        (("max_error, after --learn", "accepted unseen %", "of those, wrong %", ""), acceptance),
    ):
        if rows:
            table(columns, rows)
            say()
    for lines in (wording.findings(score), wording.advice(score.advice, mesh) if score.advice else []):
        if lines:
            say("".join(f"  {line}".rstrip() + "\n" for line in lines))
