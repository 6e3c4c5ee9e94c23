"""`meshgate batch`"""

import argparse
import asyncio
import contextlib
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from itertools import islice

import structlog

from app.batch.asker import Asker
from app.batch.checkpoint import open_checkpoint
from app.batch.connect import Post, at_url, in_process
from app.batch.output import Summary, write_output
from app.batch.task import Task, read_task
from app.cli.process import run_async
from app.cli.progress import progress_bar
from app.cli.show import say
from app.config.load import load_settings
from app.errors import UserError
from app.tables import read_table
from app.tables.write import check_writable

_FIELDS_SHOWN = 5


def run(args: argparse.Namespace) -> int:
    task = read_task(args.prompt, args.system, args.schema, args.params, args.labels)
    table = read_table(args.input, task.prompt.columns, sheet=args.sheet, encoding=args.encoding)
    if not table:
        raise UserError(f"{table.source} has no rows below its header")
    check_writable(args.out, min(len(table), args.limit or len(table)))
    if args.out.exists() and args.out.samefile(args.input):
        raise UserError("--out is the input file; give the output a name of its own")
    gateway = _gateway(args)
    with open_checkpoint(args.out) as checkpoint:
        checkpoint.begin(_job(task, args.model), restart=args.restart)
        checkpoint.load(
            (row.line, row.cells, None if task.prompt.is_blank(row) else task.prompt.fill(row))
            for row in islice(table, args.limit)
        )
        kept, pending = checkpoint.counts()
        asker = Asker(task, args.model, checkpoint)
        if pending:
            run_async(_ask(asker, gateway, args.concurrency, kept, pending))
        summary = None
        if kept or asker.saved or not asker.stop_reason:
            summary = write_output(args.out, table, task, checkpoint)
    if summary:
        _show(summary, f"{table.source} to {args.out}", kept)
    if asker.stop_reason and not asker.interrupted:
        raise UserError(f"stopped: {asker.stop_reason}")
    return 130 if asker.interrupted else int(bool(summary and summary.failures))


def _job(task: Task, model: str) -> dict[str, object]:
    params = dict(task.params)
    schema = params.pop("response_format", None)
    labels = task.labels.instruction if task.labels else ""
    return {
        "--prompt": task.prompt.text,
        "--system": task.system.removesuffix(labels).strip(),
        "--labels": labels,
        "--schema": schema,
        "--params": params,
        "--model": model,
    }


def _gateway(args: argparse.Namespace) -> contextlib.AbstractAsyncContextManager[Post]:
    key = os.environ.get("MESHGATE_API_KEY", "").strip()
    if args.url:
        if args.config or args.upstream:
            raise UserError("give either --url, for a running gateway, or --config or --upstream")
        return at_url(args.url, key)
    settings = load_settings(args.config, args.upstream)
    if not settings.upstreams:
        raise UserError(
            "say which models to ask, with one of these:\n"
            "  --url http://127.0.0.1:8400          a running gateway, such as `meshgate demo`\n"
            "  --upstream http://127.0.0.1:11434    every chat model of a server, here Ollama\n"
            "  --config FILE                        the workers of a config file"
        )
    # A log line for each turn would scroll the bar away, and the output says more.
    structlog.configure(
        wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR),
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )
    return in_process(settings, key)


async def _ask(
    asker: Asker,
    gateway: contextlib.AbstractAsyncContextManager[Post],
    concurrency: int,
    kept: int,
    pending: int,
) -> None:
    def interrupt() -> None:
        if not asker.stop_reason:
            bar.note("Stopping once the rows in flight are answered. Press Ctrl-C again to give them up.")
        asker.interrupt()

    async with gateway as post:
        with progress_bar("rows", kept, kept + pending) as bar, _on_signal(interrupt):
            await asker.ask_all(post, min(concurrency, pending), bar)


@contextlib.contextmanager
def _on_signal(action: Callable[[], None]) -> Iterator[None]:
    loop = asyncio.get_running_loop()
    before = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(action))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _show(summary: Summary, files: str, kept: int) -> None:
    causes = ", ".join(f"{code} {rows:,}" for code, rows in summary.failures.most_common())
    failed, degraded = summary.failures.total(), summary.degraded
    flagged = f"{summary.flagged:,} ({summary.flagged / max(1, summary.answered + failed):.0%}) need review"
    lines = {
        "answered": f"{summary.answered:,}" + f", {kept:,} of them in an earlier run" * bool(kept),
        "flagged": flagged + f"; {degraded:,} were answered without the strong worker" * bool(degraded),
        "disputed": ", ".join(
            f"{name} {rows:,}" for name, rows in summary.disputed.most_common(_FIELDS_SHOWN)
        ),
        "failed": f"{failed:,} ({causes}); run again to retry them" * bool(failed),
        "not asked": f"{summary.unasked:,}; run again to go on" * bool(summary.unasked),
        "blank": f"{summary.blank:,} had nothing in the prompt's columns" * bool(summary.blank),
        "cost": _cost(summary),
    }
    say(f"{summary.rows:,} rows from {files}")
    for name, text in lines.items():
        if text:
            say(f"  {name:<11}{text}")
    for name, column in summary.renamed.items():
        say(f"The name {name!r} was taken, so the added column is {column!r}.")
    if len(summary.pools) > 1:
        pools = "; ".join(f"{rows:,} by {', '.join(pool)}" for pool, rows in summary.pools.most_common())
        say(f"The workers changed between rows ({pools}). --restart asks every row again.")
    if summary.moved_to:
        say(f"The output file held other content, which is now in {summary.moved_to}.")


def _cost(summary: Summary) -> str:
    if summary.unpriced == summary.answered and not summary.cost:
        return "unknown" if summary.answered else ""
    unknown = f", and unknown for {summary.unpriced:,} rows" * bool(summary.unpriced)
    return f"${summary.cost:,.4f}{unknown}"
