"""Sets up the process in which a gateway runs."""

import argparse
import asyncio
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

from app.config.load import load_settings
from app.config.settings import Settings
from app.config.values import ConfigError

T = TypeVar("T")

_NOTHING_CONFIGURED = """no upstream is configured. Do one of these:
  meshgate demo                                       try it on three small local models
  meshgate serve --upstream http://127.0.0.1:11434    use every chat model of a server, here Ollama
  meshgate serve --config FILE                        list workers, as in config.example.toml"""


def settings_for(args: argparse.Namespace, **server_flags: Any) -> Settings:
    settings = load_settings(args.config, args.upstream, **server_flags)
    if not settings.upstreams:
        raise ConfigError(_NOTHING_CONFIGURED)
    return settings


def run_async(main: Coroutine[Any, Any, T]) -> T:
    if sys.platform == "win32":
        return asyncio.run(main)
    import resource

    import uvloop

    # A turn holds a socket for its caller and one for each worker, and the usual soft limit is 1,024 or less.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = 10_240 if sys.platform == "darwin" else 2**20  # macOS refuses more, whatever its hard limit says
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most if hard < 0 else min(hard, most)), hard))
    return uvloop.run(main)
