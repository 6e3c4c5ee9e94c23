"""Measures what learning, second looks, tool votes and merged fields add, by replay through the core.

    python -m benchmarks.learning DATA [PART ...]

DATA holds the recorded sets of docs/evaluation.md with their pools.json, and under more/ the sets
gym_samples and bfcl_tools. The parts are labels, looks, tools and merge; merge is simulated.
"""

import argparse
import json
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean

from app.cli.show import say, table
from app.decision.policy import Policy
from app.decision.review import is_too_risky
from app.evaluation.learnt import labels_of, learn_from
from app.evaluation.pools import pools_of, read_pools
from app.evaluation.records import Item, Output, read_items
from app.evaluation.replay import Played, play_all, replayable
from app.evaluation.script import Script
from app.evaluation.stats import calibration_error
from app.pool.tiers import Candidate, Lineup, Tier, assumed_size, line_up
from app.pool.trust import Label

LABELLED, FLIPPED, MAX_ERROR = 200, 0.1, 0.1
HEARING = replayable(Policy(), wait_for_all=True)
# Each pool's models, the first of which is the strong one where the flag says so.
GYM_POOLS = {
    "open": (False, "llama-3.3-70b-instruct gemma-3-27b-it mistral-small-3.1-24b"),
    "mid": (False, "claude-sonnet-4 claude-3.5-sonnet llama-4-maverick"),
    "frontier": (False, "o3-mini deepseek-r1 claude-sonnet-4"),
    "maverick": (True, "llama-4-maverick gemma-3-27b-it mistral-small-3.1-24b"),
    "r1": (True, "deepseek-r1 gemma-3-27b-it mistral-small-3.1-24b"),
    "sonnet": (True, "claude-sonnet-4 llama-3.3-70b-instruct gemma-3-27b-it"),
}
TOOL_POOLS = {
    "general": "Qwen3-8B Llama-3.1-8B-Instruct Ministral-8B-Instruct-2410",
    "tuned": "Qwen3-8B ToolACE-2-8B watt-tool-8B",
    "five": "Qwen3-8B ToolACE-2-8B watt-tool-8B Llama-xLAM-2-8b-fc-r BitAgent-8B",
}


def scripts_of(path: Path) -> list[Script]:
    return [Script(item, HEARING) for item in read_items(path)]


def lineup_of(names: str, *, has_strong: bool = False) -> Lineup:
    def tier(place: int) -> Tier:
        return "small" if has_strong and place else "big"

    return line_up([Candidate(name, assumed_size(name), tier(at)) for at, name in enumerate(names.split())])


def right(turns: Sequence[Played]) -> float:
    return 100 * fmean(turn.correct for turn in turns)


def best_alone(scripts: Sequence[Script], lineup: Lineup) -> float:
    return max(100 * fmean(s.samples[m.name][0].grade.right for s in scripts) for m in lineup.members)


def flipped(label: Label, lineup: Lineup, rng: random.Random) -> Label:
    """Each worker's verdict is turned round on its own."""
    names = (m.name for m in lineup.members if (m.name in label.right) != (rng.random() < FLIPPED))
    return Label(label.ballot, tuple(names))


def inverted(label: Label, lineup: Lineup, rng: random.Random) -> Label:
    """Now and then a whole label is turned round."""
    others = tuple(m.name for m in lineup.members if m.name not in label.right)
    return Label(label.ballot, others) if rng.random() < FLIPPED else label


def show(title: str, columns: Sequence[str], rows: dict[str, Sequence[float]]) -> None:
    say(f"\n{title}\n")
    table(("", *columns), [(name, *(f"{value:.2f}" for value in row)) for name, row in rows.items()])


def means(rows: Sequence[Sequence[float]]) -> list[float]:
    return [fmean(column) for column in zip(*rows, strict=True)]


def labels(data: Path) -> None:
    rows: dict[str, Sequence[float]] = {}
    learnt: list[Played] = []
    for name, specs in read_pools(data / "pools.json").items():
        scripts = scripts_of(data / f"{name}.jsonl.gz")
        first, rest = scripts[:LABELLED], scripts[LABELLED:]
        for kind, pool in pools_of([script.item for script in scripts], specs).items():
            lineup, rng = line_up(pool), random.Random(0)
            taught = labels_of(first, lineup, HEARING)
            trust, *misled = (
                learn_from(each, lineup)
                for each in (
                    taught,
                    *([spoil(x, lineup, rng) for x in taught] for spoil in (flipped, inverted)),
                )
            )
            plays = [
                play_all(scripts, lineup, HEARING)[LABELLED:],
                heard := play_all(rest, lineup, HEARING, [trust]),
                play_all(rest, lineup, replayable(Policy()), [trust]),
                *(play_all(rest, lineup, HEARING, [each]) for each in misled),
            ]
            learnt += heard
            best = best_alone(rest, lineup)
            rows[f"{name} {kind}"] = [best, *(right(turns) - best for turns in plays), 100 * error_of(heard)]
    kinds = dict.fromkeys(name.split()[1] for name in rows)
    averages = {kind: means([row for name, row in rows.items() if name.endswith(kind)]) for kind in kinds}
    columns = ("best %", "no labels", "learnt", "not waiting", "verdicts flipped", "labels flipped", "ECE %")
    show(f"Points over the best model, after {LABELLED} labels", columns, rows | averages)
    accepted = [turn for turn in learnt if not is_too_risky(turn.p_correct, MAX_ERROR)]
    say(f"\n  Over all turns the expected calibration error is {error_of(learnt):.3f}.")
    say(
        f"  max_error = {MAX_ERROR} accepts {len(accepted) / len(learnt):.1%}, "
        f"{right(accepted):.1f}% of them right."
    )


def error_of(turns: Sequence[Played]) -> float:
    return calibration_error([turn.p_correct for turn in turns], [turn.correct for turn in turns])


def looks(data: Path) -> None:
    scripts, rows = scripts_of(data / "more/gym_samples.jsonl.gz"), dict[str, Sequence[float]]()
    for name, (has_strong, names) in GYM_POOLS.items():
        lineup = lineup_of(names, has_strong=has_strong)
        vote, looking = (play_all(scripts, lineup, replayable(HEARING, second_look=n)) for n in (0, 2))
        best, calls = best_alone(scripts, lineup), fmean(turn.calls for turn in looking) - len(lineup.members)
        rows[name] = [best, right(vote) - best, right(looking) - best, right(looking) - right(vote), calls]
    columns = ("best %", "vote", "second_look = 2", "added", "more calls")
    show("Second looks, in points over the best model", columns, rows | {"mean": means([*rows.values()])})


def tools(data: Path) -> None:
    scripts, rows = scripts_of(data / "more/bfcl_tools.jsonl.gz"), dict[str, Sequence[float]]()
    for name, names in TOOL_POOLS.items():
        lineup = lineup_of(names)
        heard, timed = (play_all(scripts, lineup, policy) for policy in (HEARING, replayable(Policy())))
        unanimous, best = [turn for turn in heard if is_unanimous(turn)], best_alone(scripts, lineup)
        share = 100 * len(unanimous) / len(heard)
        rows[name] = [best, right(heard) - best, right(timed) - best, share, right(unanimous)]
    show(
        "Tool calls, in points over the best model",
        ("best %", "vote", "not waiting", "unanimous %", "then right %"),
        rows,
    )


def is_unanimous(played: Played) -> bool:
    """Every worker makes the same calls, or none makes any."""
    voters = played.turn.tally.voters
    same = len(played.turn.tally.groups) == 1 or not any(voter.reply.calls for voter in voters)
    return same and len(voters) == len(played.turn.workers)


def merge(_: Path) -> None:
    rng, rows = random.Random(0), dict[str, Sequence[float]]()
    values = ("red", "green", "blue", "black", "white")

    def record(gold: dict[str, str]) -> str:
        wrong = {field: rng.choice([v for v in values if v != value]) for field, value in gold.items()}
        return json.dumps({field: wrong[field] if rng.random() < 0.15 else gold[field] for field in gold})

    for workers in (3, 5):
        lineup = lineup_of(" ".join("abcde"[:workers]))
        golds = [
            {field: rng.choice(values) for field in ("hat", "coat", "shoe", "bag", "belt")}
            for _ in range(1000)
        ]
        asked = [{"role": "user", "content": "Give the colours as JSON."}]
        scripts = [
            Script(
                Item(
                    messages=asked, gold=gold, outputs={m.name: Output(record(gold)) for m in lineup.members}
                ),
                HEARING,
            )
            for gold in golds
        ]
        plays = (play_all(scripts, lineup, replayable(HEARING, merge_fields=on)) for on in (False, True))
        rows[f"{workers} workers"] = [best_alone(scripts, lineup), *map(right, plays)]
    title = (
        "Simulated: % of records wholly right, with five fields that are each wrong 15% of the time, apart"
    )
    show(title, ("best model", "vote on records", "merge_fields"), rows)


PARTS: dict[str, Callable[[Path], None]] = {"labels": labels, "looks": looks, "tools": tools, "merge": merge}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help="default: all")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"there is no part {unknown.pop()!r}")
    for part in arguments.parts or PARTS:
        PARTS[part](arguments.data)
