"""`meshgate eval`"""

import argparse
from pathlib import Path

import msgspec
import structlog
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TaskID

from app.cli.process import run_async, settings_for
from app.cli.show import say, table
from app.config.explain import nearest
from app.config.load import load_settings
from app.config.settings import DEFAULT_MESH, Settings
from app.decision.policy import Policy
from app.engine.gateway import Gateway
from app.evaluation import wording
from app.evaluation.live import Recorder, recording_settings
from app.evaluation.pools import PoolSpec, lineups, read_pools
from app.evaluation.records import EvalError, Item, read_items, set_name
from app.evaluation.replay import Script
from app.evaluation.scores import PoolScore, Scores, score_pool, summarise


def run(args: argparse.Namespace) -> int:
    sets = {path: _questions(path) for path in args.files}
    unanswered = [path for path, items in sets.items() if not items[0].outputs]
    if args.out and len(unanswered) != 1:
        raise EvalError("--out needs exactly one file of questions that have no outputs yet")
    if args.concurrency < 1:
        raise EvalError("--concurrency must be 1 or more")
    settings = _settings(args, live=bool(unanswered))
    policy = settings.all_meshes[args.mesh] if settings else Policy()
    pools = []
    with _progress() as progress:
        for path, items in progress.track(sets.items(), description="Files"):
            if settings and path in unanswered:
                out = args.out or Path(f"{set_name(path)}.answers.jsonl")
                recording = recording_settings(settings, args.mesh)
                items = run_async(_record(recording, items, out, args.concurrency, progress))
            pools += _score(path, items, _pool_specs(path, args.pools), policy)
    scores = summarise(pools)
    if args.json:
        print(msgspec.json.format(msgspec.json.encode(scores)).decode())
    else:
        _show(scores)
    return 0


def _questions(path: Path) -> list[Item]:
    items = read_items(path)
    if not items:
        raise EvalError(f"{path} holds no questions")
    if odd := next((item for item in items if bool(item.outputs) != bool(items[0].outputs)), None):
        raise EvalError(f"{path}: either every question has outputs or none, but {odd.id!r} differs")
    return items


def _settings(args: argparse.Namespace, *, live: bool) -> Settings | None:
    """Recorded answers are scored under the default policy unless a config is asked for."""
    if not (live or args.config or args.mesh != DEFAULT_MESH):
        return None
    settings = settings_for(args) if live else load_settings(args.config)
    if args.mesh not in settings.all_meshes:
        raise EvalError(f"there is no mesh {args.mesh!r}{nearest(args.mesh, settings.all_meshes)}")
    return settings


def _pool_specs(path: Path, named: Path | None) -> dict[str, PoolSpec] | None:
    file = named or path.with_name("pools.json")
    specs = read_pools(file).get(set_name(path)) if named or file.exists() else None
    if named and not specs:
        raise EvalError(f"{named} has no pools for the set {set_name(path)!r}")
    return specs


def _score(
    path: Path, items: list[Item], specs: dict[str, PoolSpec] | None, policy: Policy
) -> list[PoolScore]:
    try:
        pools = lineups(items, specs)
    except EvalError as error:
        raise EvalError(f"{path}: {error}") from None
    scripts = [Script(item, policy) for item in items]
    return [score_pool(set_name(path), kind, scripts, lineup, policy) for kind, lineup in pools.items()]


def _progress() -> Progress:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


async def _record(
    settings: Settings, questions: list[Item], out: Path, concurrency: int, progress: Progress
) -> list[Item]:
    if out.suffix == ".gz":
        raise EvalError("--out must not be compressed, since it grows a line at a time")
    # A log line for each turn would scroll the bar away, and the recording says more.
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    async with Gateway(settings).running() as gateway:
        recorder = Recorder(gateway, questions, out)
        task = progress.add_task("Asking", total=len(questions), completed=len(recorder.answered))
        await recorder.record(concurrency, lambda: _advance(progress, task))
    state = f"{len(recorder.answered)} of {len(questions)} questions are recorded in {out}"
    if len(recorder.answered) < len(questions):
        raise EvalError(f"{recorder.last_failure}. {state}; run again to resume, or score that file as it is")
    progress.console.print(state, markup=False, highlight=False, soft_wrap=True)
    return recorder.answered


def _advance(progress: Progress, task: TaskID) -> None:
    """A log or a pipe gets a line for every tenth of the way, in place of the bar."""
    progress.advance(task)
    done, total = int(progress.tasks[task].completed), int(progress.tasks[task].total or 0)
    if progress.disable and done * 10 // total > (done - 1) * 10 // total:
        progress.console.print(f"{done}/{total} questions asked", highlight=False)


def _show(scores: Scores) -> None:
    accuracy = ("right %", "95% interval", "")
    for score in scores.pools:
        say(f"{score.set}, pool {score.pool}: {score.questions} questions\n")
        table(("model", *accuracy), wording.model_rows(score))
        say()
        table(("strategy", *accuracy, "calls saved %"), wording.strategy_rows(score))
        say()
        if score.dissent:
            table(("dissent", "turns", "wrong %", ""), wording.dissent_rows(score))
            say()
        say("".join(f"  {line}\n" for line in wording.findings(score)))
    if len(scores.pools) > len(scores.averages):
        say("Averages over the sets, in %\n")
        columns = ("pool", "sets", "best model", "mesh", "not waiting", "time", "cascade", "spared", "AUROC")
        table(columns, map(wording.average_row, scores.averages))
        if scores.dissent_auroc is not None:
            say(f"\n  Mean AUROC of dissent: {scores.dissent_auroc:.3f}")
