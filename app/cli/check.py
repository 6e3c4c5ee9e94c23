"""`meshgate check`"""

import argparse
import asyncio

from app.chat.reply import Fault
from app.cli.process import run_async, settings_for
from app.cli.show import say, show_pool
from app.config.settings import Settings
from app.engine.gateway import Gateway
from app.engine.monitor import probe
from app.engine.roster import MAX_LISTED_MODELS
from app.upstream.worker import Worker

# Long enough for a server that loads a model on demand.
_TRY_S = 60
_ADVICE = {
    Fault.UNREACHABLE: "is the server running at its base_url, and on that scheme?",
    Fault.UNAUTHORIZED: "check api_key_env and the account's credit",
    Fault.UPSTREAM_ERROR: "check the base_url and the model's name",
    Fault.SILENT: f"no token in {_TRY_S} s",
}


def run(args: argparse.Namespace) -> int:
    return run_async(_check(settings_for(args)))


async def _check(settings: Settings) -> int:
    async with Gateway(settings).running() as gateway:
        pool, clock = gateway.pool, asyncio.get_running_loop().time
        say("The config is valid.")

        async def attempt(worker: Worker) -> str:
            started = clock()
            if failure := await probe(gateway.client, worker, _TRY_S):
                advice = failure.detail or _ADVICE.get(failure.fault, "see its log")
                listed = pool.sources[worker.settings.address].chat_models
                if listed and worker.model not in listed:
                    advice += f"; the server lists {', '.join(listed[:MAX_LISTED_MODELS])}"
                return f"FAILED, {failure.fault}: {advice}"
            return f"ok, {clock() - started:.2f} s"

        states = dict(
            zip(pool.workers, await asyncio.gather(*map(attempt, pool.workers.values())), strict=True)
        )
        await pool.discover()  # a server may say more of a model now that it has loaded it
        show_pool(pool, states)
        quorate = all(mesh.quorum <= len(mesh.workers) for mesh in pool.meshes.values())
        return 0 if pool.whole and quorate and all(state.startswith("ok") for state in states.values()) else 1
