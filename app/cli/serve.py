"""`meshgate serve`"""

import argparse
import asyncio
import gc
import signal
import sys
from collections.abc import Callable, Coroutine
from typing import Any

import structlog

from app.api.allocator import use_one_heap
from app.api.server import Server, listen, url_of
from app.cli.process import run_async, settings_for
from app.cli.show import say, show_pool
from app.config.load import DEFAULT_FILE
from app.config.settings import Settings
from app.config.values import ConfigError
from app.engine.gateway import Gateway
from app.observe.logs import configure_logs

log = structlog.get_logger()


def run(args: argparse.Namespace) -> int:
    settings = settings_for(args, host=args.host, port=args.port)
    if args.config is None and DEFAULT_FILE.exists():
        say(f"Using {DEFAULT_FILE}.")
    run_async(serve(settings, reread=lambda: settings_for(args, host=args.host, port=args.port)))
    return 0


async def serve(
    settings: Settings,
    greet: Callable[[str], Coroutine[Any, Any, None]] | None = None,
    reread: Callable[[], Settings] | None = None,
) -> None:
    """Serve until a signal comes.

    `greet` runs beside the server once it listens, and is given its URL. `reread` gives the settings to
    take on SIGHUP; without it that signal ends the process, as it does when a terminal closes.
    """
    use_one_heap()
    configure_logs()
    hung_up = asyncio.Event()
    if reread and sys.platform != "win32":
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, hung_up.set)
    async with Gateway(settings).running() as gateway:
        if reread:
            gateway.jobs.start("reload", lambda: _reload_when_told(gateway, hung_up, reread))
        with listen(settings.server.host, settings.server.port) as listener:
            url = url_of(listener)

            def started() -> None:
                show_pool(gateway.pool)
                say(f"Journal: {gateway.journal.store.place if gateway.journal else 'off'}")
                say(f"Base URL {url}/v1, dashboard {url}/")
                # What exists now lives for good, so the collector need not go through it again.
                gc.freeze()
                if greet:
                    gateway.jobs.start("greeting", lambda: greet(url))

            await Server(gateway, started).serve([listener])


async def _reload_when_told(gateway: Gateway, told: asyncio.Event, reread: Callable[[], Settings]) -> None:
    while await told.wait():
        told.clear()
        try:
            await gateway.reload(reread())
        except ConfigError as error:
            log.error("reload_failed", reason=str(error))
