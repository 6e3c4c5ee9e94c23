"""How fast `meshgate batch` goes against the mock, and whether its memory grows with the rows."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from app.tables import read_table
from app.tables.write import write_table
from benchmarks import servers
from benchmarks.load import heading, row
from benchmarks.mock import WORKERS, expected, order

TICKET = "Order {}: the parcel came late, the box was wet, and I was charged twice. " * 3


def run(folder: Path, kind: str, target: list[str]) -> tuple[float, float, float]:
    """The command's seconds, CPU seconds and peak megabytes."""
    command = [sys.executable, "-m", "app", "batch", f"in.{kind}", "--out", f"out.{kind}", *target]
    command += ["--prompt", f"{{text}}\n{order()}", "--concurrency", "32"]
    variables = {"PYTHONPATH": str(Path(__file__).parents[1]), "XDG_STATE_HOME": str(folder)}
    variables |= {"MESHGATE_API_KEY": servers.KEY}
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(command, cwd=folder, env=os.environ | variables, **quiet)
    peak = 0
    while process.status() != psutil.STATUS_ZOMBIE:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.05)
    seconds, cpu_s = time.perf_counter() - started, sum(process.cpu_times()[:2])
    if status := process.wait():
        raise SystemExit(f"meshgate batch ended with {status}")
    return seconds, cpu_s, peak / 1e6


def measure(rows: int, kind: str, upstream: str, target: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        entries = (f'[[upstreams]]\nbase_url = "{upstream}"\nmodel = "{each}"\n' for each in WORKERS[:3])
        (folder / "config.toml").write_text("".join(entries))
        tickets = ([f"{number:07}", TICKET.replace("{}", str(number))] for number in range(rows))
        write_table(folder / f"in.{kind}", ["id", "text"], tickets)
        seconds, cpu_s, peak_mb = run(folder, kind, target)
        output = enumerate(read_table(folder / f"out.{kind}", ["id", "answer"]))
        right = sum(
            (each["id"], each["answer"]) == (f"{n:07}", expected(order()).strip()) for n, each in output
        )
        if right != rows:
            raise SystemExit(f"only {right} of {rows} rows are in order with their answer")
        again_s, _, _ = run(folder, kind, target)
    figures = f"{rows / seconds:,.0f}", f"{1000 * cpu_s / rows:.2f}", f"{peak_mb:.0f}", f"{again_s:.1f}"
    row(f"{rows:,}", *figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--format", choices=["csv", "tsv", "jsonl", "xlsx"], default="csv")
    parser.add_argument("--url", action="store_true", help="ask a gateway in another process")
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        upstream = stack.enter_context(servers.mock()).url
        target = ["--url", stack.enter_context(servers.meshgate(upstream)).url] if args.url else []
        heading("rows", "rows a second", "CPU ms a row", "peak MB", "seconds to run again")
        for rows in args.rows:
            measure(rows, args.format, upstream, target)


if __name__ == "__main__":
    main()
