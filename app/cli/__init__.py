"""The `meshgate` command. Each subcommand's module is imported only when it runs, so that help is instant."""

import argparse
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from app import __version__
from app.errors import UserError

_KEY_NOTE = "A key, if the gateway wants one, is read from MESHGATE_API_KEY."


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number, 1 or more")
    return int(text)


def _add_row_options(command: argparse.ArgumentParser, *, required: bool) -> None:
    """How a table is read, and what is asked of each row."""
    add = command.add_argument
    add("--prompt", required=required, metavar="TEXT", help="in which {column} stands for the row's cell")
    add("--system", type=Path, metavar="FILE", help="holds the system prompt")
    add("--schema", type=Path, metavar="FILE", help="holds a JSON Schema that each answer must fit")
    add("--params", metavar="JSON", help="further request fields, such as '{\"temperature\": 0}'")
    add("--sheet", metavar="NAME", help="of an xlsx file; default: the first that has the prompt's columns")
    add("--encoding", metavar="NAME", help="of a text file; default: utf-8")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="meshgate",
        description="Ask several models at once, and get one answer with a measure of dissent.",
    )
    parser.add_argument("--version", action="version", version=f"meshgate {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, module: str, purpose: str, *, pool: bool = False) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=purpose, description=purpose)
        sub.set_defaults(module=module)
        if pool:
            sub.add_argument("--config", type=Path, metavar="FILE", help="default: config.toml, if present")
            sub.add_argument(
                "--upstream",
                action="append",
                default=[],
                metavar="URL",
                help="add every chat model at this base URL; may be repeated",
            )
        return sub

    serve = command("serve", "serve", "run the gateway", pool=True)
    serve.add_argument("--host", help="default: 127.0.0.1; any other needs API keys")
    serve.add_argument("--port", type=int, help="default: 8400")

    demo = command("demo", "demo", "download three small local models and serve them as a mesh")
    demo.add_argument("--tiny", action="store_true", help="use only the two smaller models")
    demo.add_argument("--port", type=int, help="default: 8400")

    command("check", "check", "validate the config and try each worker", pool=True)

    ask = command("ask", "ask", "ask a running gateway, and show each worker's vote")
    ask.add_argument("prompt", metavar="PROMPT")
    ask.add_argument("--url", default="http://127.0.0.1:8400", help="default: %(default)s")
    ask.add_argument("--model", default="mesh", help="default: %(default)s")
    ask.epilog = _KEY_NOTE

    batch = command(
        "batch", "batch", "ask once for each row of a file, and flag the doubtful rows", pool=True
    )
    batch.add_argument("input", type=Path, metavar="INPUT", help="a .csv, .tsv, .xlsx or .jsonl file")
    _add_row_options(batch, required=True)
    batch.add_argument("--labels", metavar="A,B,...", help="the choices; each answer is spelt as typed here")
    batch.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="in any of those formats; run again to resume"
    )
    batch.add_argument("--url", help="of a running gateway; without it, one runs in this process")
    batch.add_argument("--model", default="mesh", metavar="NAME", help="default: %(default)s")
    # Ollama's usual number of parallel requests. More would queue there and outlast the gate's patience.
    batch.add_argument(
        "--concurrency", type=_count, default=4, metavar="N", help="rows asked at once; default: %(default)s"
    )
    batch.add_argument("--limit", type=_count, metavar="N", help="try only the first N rows")
    batch.add_argument(
        "--restart", action="store_true", help="drop the answers of earlier runs to this --out"
    )
    batch.epilog = _KEY_NOTE

    evaluate = command(
        "eval", "evaluate", "score each model and strategy on recorded answers or a live pool", pool=True
    )
    evaluate.add_argument("files", nargs="+", type=Path, metavar="FILE")
    _add_row_options(evaluate, required=False)
    evaluate.add_argument(
        "--gold",
        action="append",
        default=[],
        metavar="[FIELD=]COLUMN",
        help="a table's column of right answers; default: gold, or the schema's fields",
    )
    evaluate.add_argument(
        "--wrong",
        type=Path,
        metavar="FILE",
        help="write the rows that the mesh got wrong to this .csv, .tsv, .xlsx or .jsonl file",
    )
    evaluate.add_argument(
        "--learn",
        action="store_true",
        help="teach the mesh from these questions how far to trust each worker",
    )
    evaluate.add_argument("--pools", type=Path, metavar="FILE", help="default: pools.json beside the answers")
    evaluate.add_argument("--out", type=Path, metavar="FILE", help="where a live run records its answers")
    evaluate.add_argument("--mesh", default="mesh", help="whose workers and policy; default: %(default)s")
    evaluate.add_argument(
        "--concurrency", type=int, default=1, metavar="N", help="questions asked at once; default: 1"
    )
    evaluate.add_argument("--json", action="store_true", help="print JSON for scripts")

    report = command("report", "report", "sum up the journal: turns, cost, reviews and contested turns")
    report.add_argument("--config", type=Path, metavar="FILE", help="default: config.toml, if present")
    report.add_argument("--since", metavar="WHEN", help="an age such as 12h or 1d, or a date; default: all")
    report.add_argument("--json", action="store_true", help="print JSON for scripts")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    try:
        try:
            return _run(build_parser().parse_args(argv))
        finally:
            print(end="", flush=True)  # so that a closed pipe is met here, and not at exit
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python flushes once more at exit, which must not fail.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141  # what a shell reports for a program that SIGPIPE ended


def _run(args: argparse.Namespace) -> int:
    # A turn frees its own memory. At the default, 700, imports and turns in flight are scanned over and over.
    gc.set_threshold(20_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # answers come in every script, and a pipe may be ASCII
    try:
        return int(importlib.import_module(f"app.cli.{args.module}").run(args))
    except UserError as error:
        print(f"meshgate: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
