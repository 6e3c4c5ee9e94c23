"""What the journal costs a turn, and how fast it is read and pruned once it is large."""

import argparse
import asyncio
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from msgspec import structs

from app.caller import Caller, Origin
from app.cli.process import run_async
from app.engine.run import new_turn_id
from app.journal.rows import row_of
from app.journal.writing import write_turns
from app.observe.logs import configure_logs
from tests.support.gateway import in_process, settings_for
from tests.support.scripts import says
from tests.support.upstream import Upstream

ADMIN = "key-of-admin"
PRICE = {"price": {"input": 3, "output": 15}}
SCRIPTS = {"big": says("Canberra"), "s1": says("Canberra"), "s2": says("Canberra")}
# Most match nothing, which is the worst case: the whole index is read.
QUERIES = [
    "",
    "limit=1000",
    "needs_review=true&model=mesh",
    "key=team-1&min_dissent=0.5",
    "degraded=true",
    "model=unused",
    "min_dissent=0.9",
    "key=team-0&model=unused",
    "model=mesh&needs_review=false&min_dissent=0.5",
]


def gateway_for(url, **journal):
    upstream = Upstream(SCRIPTS)
    upstream.keeps_requests = False
    sections = {"journal": {"url": url, **journal}, "server": {"admin_keys": [ADMIN]}}
    return in_process(upstream, settings_for(upstream, dict.fromkeys(SCRIPTS, PRICE), **sections))


async def real_record(gateway):
    records = []
    gateway.gateway.observers.add("benchmark", records.append)
    await gateway.ask()
    return records[0]


def variants(record, count, days):
    """Five keys, of which one has half of the turns, and two meshes. One turn in ten is contested."""
    chance, now = random.Random(1), time.time()
    origins = [Origin(Caller(f"key:team-{n}", name=f"team-{n}")) for n in (0, 0, 0, 0, 1, 2, 3, 4)]
    for index in range(count):
        contested = chance.random() < 0.1
        report = structs.replace(
            record.report, id=new_turn_id(), dissent_ratio=0.5 * contested, needs_review=contested
        )
        yield structs.replace(
            record,
            report=report,
            created=now - days * 86_400 * (1 - index / count),
            model=chance.choice(["mesh", "mesh", "mesh", "careful"]),
            origin=chance.choice(origins),
        )


async def cpu_per_turn(gateway, record, rate=2000, seconds=5):
    """Of the whole process, the journal's thread included, less that of the same loop without the journal."""
    journal, spent = gateway.gateway.journal, []
    for add in (id, journal.add):
        records = list(variants(record, rate * seconds, days=seconds / 86_400))
        started = time.process_time()
        while records:
            for _ in range(rate // 100):
                add(records.pop())
            await asyncio.sleep(0.01)
        await journal.ask(id)
        spent.append(time.process_time() - started)
    return f"{(spent[1] - spent[0]) / rate / seconds * 1e6:.0f} µs"


async def fill(journal, record, count):
    records = variants(record, count, days=29)
    while rows := [row_of(each, with_text=False) for _, each in zip(range(5000), records, strict=False)]:
        await journal.ask(lambda _, rows=rows: write_turns(journal.store, rows))
    await journal.ask(lambda database: journal.shared and database.execute_sql("VACUUM ANALYZE"))


async def timed(call):
    started = time.perf_counter()
    assert (await call).status == 200
    return (time.perf_counter() - started) * 1000


async def turn_times(gateway, seconds=10):
    times, until = [], time.monotonic() + seconds
    while time.monotonic() < until:
        times.append(await timed(gateway.ask()))
        await asyncio.sleep(0.002)
    cuts = statistics.quantiles(times, n=100)
    return f"median {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms, worst {max(times):.0f} ms"


async def count(journal):
    return await journal.ask(lambda db: db.execute_sql("SELECT COUNT(*) FROM meshgate_turns").fetchone()[0])


def report_s(url, folder, *flags):
    (config := Path(folder, "config.toml")).write_text(f'[journal]\nurl = "{url}"')
    started = time.perf_counter()
    command = [sys.executable, "-m", "app", "report", "--config", config, *flags]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def show(what, figure):
    print(f"| {what} | {figure} |", flush=True)


async def measure(url, turns, folder):
    configure_logs()
    async with gateway_for(url, keep_text="all") as gateway:
        record = await real_record(gateway)
        show('CPU for a turn, keep_text = "all"', await cpu_per_turn(gateway, record))
    async with gateway_for(url, keep_days=30) as gateway:
        journal = gateway.gateway.journal
        show("CPU for a turn", await cpu_per_turn(gateway, record))
        await fill(journal, record, turns)
        show(f"CPU for a turn, with {turns:,} stored", await cpu_per_turn(gateway, record))
        if size := sum(file.stat().st_size for file in Path(folder).iterdir()):  # noqa: ASYNC240
            show("Disk for a turn", f"{size / await count(journal):.0f} bytes")
        for query in QUERIES:
            times = [await timed(gateway.get(f"/v1/mesh/turns?{query}", ADMIN)) for _ in range(5)]
            show(f"Page ?{query}, best of 5", f"{min(times):.0f} ms")
        for flags in ((), ("--since", "1d")):
            best = min(report_s(url, folder, *flags) for _ in range(3))
            show(f"{' '.join(('meshgate report', *flags))}, best of 3", f"{best:.2f} s")
        show("Turns, with nothing to prune", await turn_times(gateway))
    async with gateway_for(url, keep_days=1) as gateway:
        before = await count(gateway.gateway.journal)
        times = await turn_times(gateway)
        show(f"Turns, while {before - await count(gateway.gateway.journal):,} are pruned", times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Each turn logs a line: add 2>/dev/null.")
    parser.add_argument("--turns", type=int, default=1_000_000)
    parser.add_argument("--postgres", action="store_true", help="start a PostgreSQL of its own, and use that")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not args.postgres:
            return run_async(measure(f"sqlite:///{folder}/journal.db", args.turns, folder))
        from tests.journal.rig import Postgres

        with Postgres().running() as server:
            return run_async(measure(server.new_database(), args.turns, folder))


if __name__ == "__main__":
    main()
