"""The smallest pool and strategy within noise of the best. Half the questions choose it; half score it."""

import json
from collections.abc import Iterator, Sequence
from statistics import fmean

from msgspec import Struct, structs

from app.decision.policy import Policy
from app.evaluation.learnt import held_out_trusts, learn_from
from app.evaluation.replay import Played, mean_cost, play_all
from app.evaluation.script import Script
from app.evaluation.stats import Estimate, difference, is_within_noise, proportion
from app.pool.tiers import Candidate, Lineup, line_up
from app.pool.trust import LABELS_FOR_P_CORRECT, NO_TRUST, Label

# With fewer, nearly everything is within noise of the best. A guess.
QUESTIONS_FOR_ADVICE = 20
# Short of the whole pool, sizes above this are not tried: no recorded pool gained from a sixth model.
_LARGEST_PART = 5


class Advice(Struct):
    workers: list[str]
    strategy: str
    learn: bool
    """It needs `--learn`, or as many labels from feedback."""
    questions: int
    """How many scored it. None of them had a part in choosing it."""
    accuracy: Estimate
    gain: Estimate
    """Over the whole pool as it is configured."""
    calls: float
    cost: float | None
    """In dollars a turn; None where the recording has no costs."""
    config: str
    fell_back: bool
    """The first choice proved clearly worse than the whole pool on these questions, so that is advised."""


class _Trial(Struct):
    lineup: Lineup
    policy: Policy
    learn: bool
    correct: list[bool]
    expense: tuple[int, float, float, bool]
    """Workers, cost, calls and the need for labels. The least is advised."""


def advise(
    scripts: Sequence[Script],
    pool: list[Candidate],
    policy: Policy,
    labels: list[Label],
    configured: list[Played],
) -> Advice:
    """`labels` and `configured`, the whole pool's turns, have one entry for each script."""
    trials = list(_trials(scripts[::2], pool, policy, labels[::2]))
    best = max(trials, key=lambda trial: sum(trial.correct))
    pick = min(
        (t for t in trials if is_within_noise(t.correct, best.correct)), key=lambda trial: trial.expense
    )
    trust = learn_from(labels[::2], pick.lineup) if pick.learn else NO_TRUST
    turns = play_all(scripts[1::2], pick.lineup, pick.policy, [trust])
    whole = [turn.correct for turn in configured[1::2]]
    if fell_back := difference([turn.correct for turn in turns], whole).high < 0:
        pick, turns = (
            structs.replace(pick, lineup=line_up(pool), policy=policy, learn=False),
            configured[1::2],
        )
    correct, names = [turn.correct for turn in turns], [member.name for member in pick.lineup.members]
    return Advice(
        workers=names,
        strategy=pick.policy.strategy,
        learn=pick.learn,
        questions=len(turns),
        accuracy=proportion(correct),
        gain=difference(correct, whole),
        calls=fmean(turn.calls for turn in turns),
        cost=mean_cost(turns),
        fell_back=fell_back,
        # A JSON list of strings is TOML too.
        config=f'workers = {json.dumps(names, ensure_ascii=False)}\nstrategy = "{pick.policy.strategy}"',
    )


def _trials(
    scripts: Sequence[Script], pool: list[Candidate], policy: Policy, labels: list[Label]
) -> Iterator[_Trial]:
    """The best model, the best two and so on, each with the strategies that would differ on them."""
    ranked = sorted(pool, key=lambda worker: -sum(worker.name in label.right for label in labels))
    for size in sorted({*range(1, min(len(pool), _LARGEST_PART) + 1), len(pool)}):
        lineup = line_up(ranked[:size])
        ways = [("arbiter", False)]
        if size > 1 and len(scripts) >= LABELS_FOR_P_CORRECT:
            ways.append(("arbiter", True))
        if sum(member.cheap for member in lineup.members) > 1:
            ways.append(("cascade", False))
        if size > 2 and lineup.has_gap:
            ways.append(("consensus", False))
        for strategy, learns in ways:
            tried = policy.model_copy(update={"strategy": strategy, "quorum": min(policy.quorum, size)})
            turns = play_all(
                scripts,
                lineup,
                tried,
                held_out_trusts(labels, lineup, calibrate=False) if learns else [NO_TRUST],
            )
            expense = (size, mean_cost(turns) or 0, fmean(turn.calls for turn in turns), learns)
            yield _Trial(lineup, tried, learns, [turn.correct for turn in turns], expense)
