"""`meshgate report`"""

import argparse
import json
import time
from datetime import UTC, datetime
from typing import Any

from app.cli.show import say, table
from app.config.journal import OFF
from app.config.load import load_journal_settings
from app.errors import UserError
from app.journal.database import file_of, reason_of
from app.journal.since import read_since
from app.journal.store import DATABASE_ERRORS, Store
from app.journal.summary import summarise

Json = dict[str, Any]

_COLUMNS = ("turns", "failed", "flagged", "reviews", "differed", "survived", "cost", "strong alone")


def run(args: argparse.Namespace) -> int:
    try:
        since = read_since(args.since, time.time()) if args.since else None
    except ValueError as error:
        raise UserError(f"--since {error}") from None
    summary = _read(load_journal_settings(args.config).url, since)
    if args.json:
        print(json.dumps(summary, indent=2))
    else:
        _show(summary)
    return 0


def _read(url: str | None, since: float | None) -> Json:
    if url == OFF:
        raise UserError("journal.url is off, so there is nothing to report")
    store = Store(url)
    try:
        if (file := file_of(store.database)) and not file.exists():
            raise UserError(f"there is no journal at {file}; give the gateway's config with --config")
        return store.run(lambda database: summarise(database, since))
    except DATABASE_ERRORS as error:
        raise UserError(f"cannot read the journal in {store.place}: {reason_of(error)}") from None
    finally:
        store.close()


def _show(summary: Json) -> None:
    span = "in the journal" if summary["since"] is None else f"since {_moment(summary['since'])} UTC"
    say(f"{_count(summary['turns'], 'turn')} {span}.")
    if not summary["turns"]:
        return
    for line in _findings(summary):
        say(line)
    say("\nBy mesh")
    table(("model", *_COLUMNS), [(row["model"], *_cells(row)) for row in summary["meshes"]])
    say("\nBy key")
    table(("key", *_COLUMNS), [(row["key"] or "(no name)", *_cells(row)) for row in summary["keys"]])
    if contested := summary["contested"]:
        say("\nMost contested")
        asked = ("asked",) if any(turn["question"] for turn in contested) else ()
        columns = ("id", "time (UTC)", "model", "key", "dissent", "winner", *asked)
        table(columns, [_contested_cells(turn)[: len(columns)] for turn in contested])


def _findings(totals: Json) -> list[str]:
    cost = f"Cost: {_dollars(totals['cost'])}; the strong worker alone: {_dollars(totals['strong_cost'])}."
    if totals["unpriced"]:
        cost += f" Not counted, for a worker with no known price: {_count(totals['unpriced'], 'turn')}."
    unreviewed = totals["reviews"] - totals["approved"] - totals["rejected"]
    return [
        f"The answer differed from the strong worker's in {totals['differed']:,} of the "
        f"{_count(totals['compared'], 'turn')} where both are known.",
        f"An answer shipped in {_count(totals['survived'], 'turn')} that the strong worker failed.",
        cost,
        # "Approved" would mislead where the answer that was picked says REJECT.
        f"Reviews: {totals['approved']:,} with an answer picked, {totals['rejected']:,} with all rejected, "
        f"{unreviewed:,} with no verdict.",
    ]


def _cells(totals: Json) -> list[str]:
    counts = ("turns", "failed", "needs_review", "reviews", "differed", "survived")
    return [
        *(f"{totals[name]:,}" for name in counts),
        _dollars(totals["cost"]),
        _dollars(totals["strong_cost"]),
    ]


def _contested_cells(turn: Json) -> tuple[object, ...]:
    asked = " ".join((turn["question"] or "").split())[:60]
    when, dissent = _moment(turn["created"]), f"{turn['dissent_ratio']:.2f}"
    return turn["id"], when, turn["model"], turn["key"], dissent, turn["winner"], asked or None


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:.6f}".rstrip("0").ljust(len("$0.00"), "0") if amount < 1 else f"${amount:,.2f}"


def _moment(unix_time: float) -> str:
    return f"{datetime.fromtimestamp(unix_time, UTC):%Y-%m-%d %H:%M}"
