"""`meshgate eval`: reads the questions, has the pool do what is left to do, and scores the answers."""

import argparse
import sys
from pathlib import Path
from typing import Any

import msgspec

from app.batch.task import read_task
from app.cli.evaluate_pool import with_pool
from app.cli.evaluate_show import show_scores
from app.cli.process import run_async, settings_for
from app.config.explain import nearest
from app.config.load import load_settings
from app.config.settings import DEFAULT_MESH, Settings
from app.decision.fields import missing_fields
from app.decision.policy import Policy
from app.evaluation import mistakes
from app.evaluation.averages import summarise
from app.evaluation.pools import PoolSpec, pools_of, read_pools
from app.evaluation.records import EvalError, Item, default_recording, read_items, set_name
from app.evaluation.rows import read_rows
from app.evaluation.scores import score_pool
from app.evaluation.script import Script
from app.tables.read import DELIMITED, WORKBOOKS
from app.tables.write import check_writable, write_table


def run(args: argparse.Namespace) -> int:
    sets = {path: _questions(path, args) for path in args.files}
    unanswered = [path for path, items in sets.items() if not items[0].outputs]
    _check(args, len(unanswered or sets))
    settings = _settings(args, needs_pool=bool(unanswered) or args.learn)
    policy = settings.all_meshes[args.mesh] if settings else Policy()
    pools, wrong = [], list[list[Any]]()
    for path, items in sets.items():
        if settings and settings.upstreams:
            scripts = run_async(with_pool(settings, args, path, items))
        else:
            scripts = [Script(item, policy) for item in items]
        specs = _pool_specs(path, args.pools)
        try:
            candidates = pools_of([script.item for script in scripts], specs)
        except EvalError as error:
            raise EvalError(f"{path}: {error}") from None
        for kind, pool in candidates.items():
            score, turns = score_pool(set_name(path), kind, scripts, pool, policy)
            if not any(turn.ship for turn in turns) and (missing := missing_fields(turns[0].turn)):
                raise EvalError(f"{path}: vote_on names {missing[0]!r}, which no reply has")
            pools.append(score)
            wrong += mistakes.rows(score.set, kind, turns) if args.wrong else ()
    if args.wrong:
        write_table(args.wrong, mistakes.COLUMNS, wrong)
        print(f"What the mesh got wrong is in {args.wrong}", file=sys.stderr)
    if args.json:
        print(msgspec.json.format(msgspec.json.encode(summarise(pools))).decode())
    else:
        show_scores(summarise(pools), args.mesh)
    return 0


def _check(args: argparse.Namespace, recordings: int) -> None:
    if args.out and recordings != 1:
        raise EvalError("--out needs exactly one file to record for")
    if args.out and args.out.suffix == ".gz":
        raise EvalError("--out must not be compressed, since it grows a line at a time")
    if args.concurrency < 1:
        raise EvalError("--concurrency must be 1 or more")
    if args.wrong:
        check_writable(args.wrong, 0)
        kept = [*args.files, *map(default_recording, args.files), *filter(None, [args.out])]
        if any(args.wrong.resolve() == path.resolve() for path in kept):
            raise EvalError(f"--wrong would overwrite {args.wrong}; choose another name")


def _questions(path: Path, args: argparse.Namespace) -> list[Item]:
    # The name of a file of JSON Lines may end in anything, .txt included.
    if args.prompt or path.suffix.lower() in {*DELIMITED, *WORKBOOKS} - {".txt"}:
        task = read_task(args.prompt or "{question}", args.system, args.schema, args.params)
        items, ungraded = read_rows(path, task, args.gold, args.sheet, args.encoding)
        if ungraded:
            print(f"{path}: {ungraded} rows have no right answer, and are left out", file=sys.stderr)
    elif args.gold or args.system or args.schema or args.params:
        raise EvalError(f"to read {path} as a table, give --prompt too")
    else:
        items = read_items(path)
    if not items:
        raise EvalError(f"{path} holds no questions")
    if odd := next((item for item in items if bool(item.outputs) != bool(items[0].outputs)), None):
        raise EvalError(f"{path}: either every question has outputs or none, but {odd.id!r} differs")
    return items


def _settings(args: argparse.Namespace, *, needs_pool: bool) -> Settings | None:
    """Recorded answers get the default policy and no judge, unless a config is asked for."""
    if not (needs_pool or args.config or args.upstream or args.mesh != DEFAULT_MESH):
        return None
    settings = settings_for(args) if needs_pool else load_settings(args.config, args.upstream)
    if args.mesh not in settings.all_meshes:
        raise EvalError(f"there is no mesh {args.mesh!r}{nearest(args.mesh, settings.all_meshes)}")
    if args.learn and settings.journal.url == "off":
        raise EvalError('--learn needs a journal, which keeps the labels, and journal.url is "off"')
    return settings


def _pool_specs(path: Path, named: Path | None) -> dict[str, PoolSpec] | None:
    file = named or path.with_name("pools.json")
    specs = read_pools(file).get(set_name(path)) if named or file.exists() else None
    if named and not specs:
        raise EvalError(f"{named} has no pools for the set {set_name(path)!r}")
    return specs
