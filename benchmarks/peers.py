"""Gateway CPU per request: meshgate, LiteLLM and Portkey side by side on loopback, against one mock."""

import argparse
import contextlib
import statistics
from dataclasses import replace
from pathlib import Path

from app.cli.process import run_async
from benchmarks import servers
from benchmarks.load import Workload, heading, measure, row, spread
from benchmarks.mock import order

# Workers take 30 ms in a race, or LiteLLM would cancel the losers before it had asked them.
RACE = Workload(order(delay_s=0.03), model="mesh", extra={"mesh": {"wait_for_all": True}})
WORKLOADS = {
    "small request to one worker": Workload(order()),
    "100 kB agent request with 30 tools": Workload(order(), agent_kb=100),
    "stream of 200 chunks at once": Workload(order(200), stream=True),
    "stream of 200 chunks 5 ms apart": Workload(order(200, gap_s=0.005), stream=True),
    "200 tokens 5 ms apart, which the caller does not stream": Workload(order(200, gap_s=0.005)),
    "the same, from a worker with `stream = false`": Workload(
        order(200, gap_s=0.005), model=servers.UNSTREAMED
    ),
    "mesh turn of three, against a bare race of three": RACE,
}
LITELLM_RACE = replace(RACE, model="m0,m1,m2", extra={"fastest_response": True})
# Node compiles its hot paths in about this long.
WARM_S = 6


async def compare(gateways: list[servers.Server], rounds: int, seconds: float, only: str) -> None:
    heading("at start", *(gateway.name for gateway in gateways))
    row("seconds to the first response", *(f"{gateway.start_s:.2f}" for gateway in gateways))
    row("memory, MB", *(f"{gateway.memory_mb():.0f}" for gateway in gateways))

    peers = [gateway.name for gateway in gateways[1:]]
    heading(
        "workload",
        *(f"{gateway.name}, ms" for gateway in gateways),
        *(f"{name} ÷ meshgate" for name in peers),
    )
    for gateway in gateways:
        await measure(gateway, Workload(order()), WARM_S)
    for title, workload in WORKLOADS.items():
        if only not in title:
            continue
        entrants = {gateway.name: (gateway, workload) for gateway in gateways}
        if workload.model == servers.UNSTREAMED:  # the peers need no setting for this
            entrants |= {each.name: (each, replace(workload, model="m0")) for each in gateways[1:]}
        if workload is RACE:
            entrants.pop("Portkey", None)  # it has no race
            entrants |= {each.name: (each, LITELLM_RACE) for each in gateways if each.name == "LiteLLM"}
        cpu: dict[str, list[float]] = {name: [] for name in entrants}
        # Rounds take turns, so that a slow spell of the machine falls on all alike. The first only warms.
        for number in range(rounds + 1):
            for name, entrant in entrants.items():
                measured = await measure(*entrant, seconds)
                cpu[name] += [measured.cpu_ms] * (number > 0)
        costs = (f"{statistics.median(cpu[g.name]):.2f}" if g.name in cpu else "–" for g in gateways)
        ratios = (
            spread([theirs / ours for theirs, ours in zip(cpu[name], cpu["meshgate"], strict=True)])
            if name in cpu
            else "–"
            for name in peers
        )
        row(title, *costs, *ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peers",
        type=Path,
        default=Path.home() / ".cache/meshgate-peers",
        help="where they are, or get, installed",
    )
    parser.add_argument("--alone", action="store_true", help="measure only meshgate")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=3, help="of load in each round")
    parser.add_argument("--only", default="", help="run the rows whose title has this text")
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        upstream = stack.enter_context(servers.mock()).url
        gateways = [stack.enter_context(servers.meshgate(upstream, meshes=servers.with_unstreamed(upstream)))]
        if not args.alone:
            servers.install_peers(peers := args.peers.resolve())
            gateways += (
                stack.enter_context(peer(upstream, peers)) for peer in (servers.litellm, servers.portkey)
            )
        run_async(compare(gateways, args.rounds, args.seconds, args.only))


if __name__ == "__main__":
    main()
