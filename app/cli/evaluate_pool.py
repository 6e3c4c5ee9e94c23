"""What `meshgate eval` needs a configured pool for: answers, a judge's verdicts, and to be taught."""

import argparse
import sys
from pathlib import Path

import structlog

from app.cli.progress import progress_bar
from app.cli.show import plain
from app.config.settings import DEFAULT_MESH, Settings
from app.engine.gateway import Gateway
from app.evaluation.judging import Judging, unjudged
from app.evaluation.live import Recorder, recording_settings
from app.evaluation.records import EvalError, Item, default_recording, keep_verdicts, read_items
from app.evaluation.script import Script
from app.evaluation.teaching import teach
from app.pool.trust import LABELS_FOR_P_CORRECT, Trust


async def with_pool(
    settings: Settings, args: argparse.Namespace, path: Path, items: list[Item]
) -> list[Script]:
    # A log line for each turn would scroll the bar away, and the recording says more.
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    out = args.out or default_recording(path)
    async with Gateway(recording_settings(settings, args.mesh)).running() as gateway:
        mesh = gateway.mesh(DEFAULT_MESH)
        if not items[0].outputs:
            items, path = await _record(gateway, items, out, args.concurrency), out
        scripts = [Script(item, mesh.policy) for item in items]
        await _judge(gateway, scripts, path, out, args.concurrency)
    if args.learn:
        _note(_about(await teach(settings, args.mesh, mesh, scripts), args.mesh))
    return scripts


async def _record(gateway: Gateway, questions: list[Item], out: Path, concurrency: int) -> list[Item]:
    recorder = Recorder(gateway, questions, out)
    with progress_bar("questions asked", len(recorder.answered), len(questions)) as bar:
        await recorder.record(concurrency, bar.advance)
    state = f"{len(recorder.answered)} of {len(questions)} questions are recorded in {out}"
    if len(recorder.answered) < len(questions):
        raise EvalError(f"{recorder.last_failure}. {state}; run again to resume, or score that file as it is")
    _note(state)
    return recorder.answered


async def _judge(gateway: Gateway, scripts: list[Script], source: Path, out: Path, concurrency: int) -> None:
    """A judge that is away leaves the pairs unsure, as it would in a turn."""
    mesh, items = gateway.mesh(DEFAULT_MESH), [script.item for script in scripts]
    judge = next((worker for worker in mesh.judges if worker.is_up), None)
    if judge is None or not (pairs := unjudged(scripts, judge.name)):
        return
    if _take_verdicts(source, out, items):
        pairs, source = unjudged(scripts, judge.name), out
    keep_verdicts(source, out, items)  # a path that cannot be written should fail before the judge is paid
    judging = Judging(gateway.client, judge, mesh.policy.worker_timeout)
    try:
        with progress_bar("pairs judged", 0, len(pairs)) as bar:
            await judging.settle(pairs, concurrency, bar.advance)
    finally:
        keep_verdicts(out, out, items)
    _note(f"The verdicts of the judge, {judge.name}, are kept in {out}")
    if judging.failure:
        _note(f"It failed ({judging.failure.fault}), so some pairs stay unsure; run again to resume")


def _take_verdicts(source: Path, out: Path, items: list[Item]) -> bool:
    """Whether an earlier run left a copy of the same answers, whose verdicts the items now have."""
    if not out.exists() or out.samefile(source):
        return False
    copies = read_items(out)
    if [(each.id, each.body, each.outputs) for each in copies] != [(i.id, i.body, i.outputs) for i in items]:
        raise EvalError(f"{out} holds other answers; choose another --out for the judge's verdicts")
    for item, copy in zip(items, copies, strict=True):
        item.verdicts.update(copy.verdicts)
    return True


def _about(trust: Trust, mesh: str) -> str:
    weights = ", ".join(f"{name} {weight:.2f}" for name, weight in trust.weights.items())
    more = f" p_correct needs {LABELS_FOR_P_CORRECT}." if trust.labels < LABELS_FOR_P_CORRECT else ""
    return f"{mesh!r} now has {trust.labels} labels.{more}" + (f" Its weights: {weights}." if weights else "")


def _note(text: str) -> None:
    print(plain(text), file=sys.stderr)
