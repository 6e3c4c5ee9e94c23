"""Where a one-slot strong worker's time goes when it has six callers, through a real gateway process."""

import argparse
import asyncio
import json

import httpx

from benchmarks.load import heading, row
from tests.support.gateway import CHAT, as_process
from tests.support.slots import WAYS, Crowd, Slotted


async def measure(way: str, first_token_s: float, args: argparse.Namespace) -> None:
    server = Slotted(way, first_token_s=first_token_s)
    async with server.listening(), httpx.AsyncClient(timeout=None, trust_env=False) as client:
        upstreams = [upstream.model_dump(exclude_unset=True) for upstream in server.settings().upstreams]
        variables = {"MESHGATE_UPSTREAMS": json.dumps(upstreams), "MESHGATE_JOURNAL__URL": "off"}
        async with as_process(**variables) as (url, _):

            async def ask(messages: list[dict[str, str]]) -> object:
                response = await client.post(url + CHAT, json={"model": "mesh", "messages": messages})
                return response.json()["mesh"]

            run = await Crowd(server).run(ask, args.callers, args.seconds)
    shares = (f"{run.winning_s / whole_s:.0%}" for whole_s in (sum(server.worked_s.values()), run.took_s))
    row(way, f"{first_token_s:g} s", f"{len(run.won)} of {len(run.reports)}", run.reasons["hung"], *shares)


async def main(args: argparse.Namespace) -> None:
    heading("the slot is", "first token", "turns won", "hung", "share of its work", "share of the clock")
    # They all wait nearly all the time, so they can run side by side.
    await asyncio.gather(*(measure(way, first_token_s, args) for way in WAYS for first_token_s in (10, 1)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--callers", type=int, default=6)
    parser.add_argument("--seconds", type=float, default=300)
    asyncio.run(main(parser.parse_args()))
