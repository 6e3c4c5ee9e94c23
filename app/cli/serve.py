"""`meshgate serve`"""

import argparse
import asyncio
import gc
from collections.abc import Callable, Coroutine
from typing import Any

from app.api.server import Server, listen, url_of
from app.cli.process import run_async, settings_for
from app.cli.show import say, show_pool
from app.config.load import DEFAULT_FILE
from app.config.settings import Settings
from app.engine.gateway import Gateway
from app.observe.logs import configure_logs


def run(args: argparse.Namespace) -> int:
    settings = settings_for(args, host=args.host, port=args.port)
    if args.config is None and DEFAULT_FILE.exists():
        say(f"Using {DEFAULT_FILE}.")
    run_async(serve(settings))
    return 0


async def serve(settings: Settings, greet: Callable[[str], Coroutine[Any, Any, None]] | None = None) -> None:
    """Serve until a signal comes. `greet` runs beside the server once it listens, and is given its URL."""
    configure_logs()
    greetings = []
    async with Gateway(settings).running() as gateway:
        with listen(settings.server.host, settings.server.port) as listener:
            url = url_of(listener)

            def started() -> None:
                show_pool(gateway.pool)
                say(f"Base URL {url}/v1, dashboard {url}/")
                # What exists now lives for good, so the collector need not go through it again.
                gc.freeze()
                if greet:
                    greetings.append(asyncio.create_task(greet(url)))

            await Server(gateway, started).serve([listener])
    for greeting in greetings:
        greeting.cancel()
