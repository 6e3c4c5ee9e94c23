"""`meshgate demo`"""

import argparse
import asyncio
import contextlib
import json
import os
import shlex
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from app.api.server import listen
from app.cli.ask import ask
from app.cli.process import run_async
from app.cli.serve import serve
from app.cli.show import say
from app.config.journal import KeepText
from app.config.load import load_settings
from app.config.settings import Settings
from app.config.upstream import Upstream
from app.demo.servers import ModelServer, model_server
from app.errors import UserError

if TYPE_CHECKING:
    from app.demo.models import Model

EXTRA_MODULES = ("gguf", "huggingface_hub", "ml_dtypes", "numpy", "safetensors", "xllamacpp")
QUESTION = "Which planet is closest to the Sun?"
_NEXT_QUESTION = "What is 17 + 26?"


def run(args: argparse.Namespace) -> int:
    if missing := [module for module in EXTRA_MODULES if not find_spec(module)]:
        raise UserError(
            f'the demo needs {", ".join(missing)}. In meshgate\'s source folder, run: pip install ".[demo]"'
        )
    # An empty file in place of config.toml. The environment still counts.
    settings = _keeping_text(load_settings(Path(os.devnull), port=args.port))
    listen(settings.server.host, settings.server.port).close()  # a busy port is found before any download
    run_async(_serve_models(settings, _fetch_models(tiny=args.tiny)))
    return 0


def _keeping_text(settings: Settings) -> Settings:
    """The dashboard can show what was asked and answered only if the journal keeps it."""
    if "keep_text" in settings.journal.model_fields_set:
        return settings
    journal = settings.journal.model_copy(update={"keep_text": KeepText.ALL})
    return settings.model_copy(update={"journal": journal})


def _fetch_models(*, tiny: bool) -> Sequence["Model"]:
    from app.demo.models import CACHE, CONVERTED_SHARE, MODELS, prepare  # needs the extra

    models = MODELS[:-1] if tiny else MODELS
    try:
        missing = [model for model in models if not model.path.exists()]
        if downloads := [model for model in missing if not model.is_downloaded]:
            sizes = ", ".join(f"{model.name} {_in_gb([model])}" for model in downloads)
            say(f"Downloading {_in_gb(downloads)} from Hugging Face, once: {sizes}.")
            if MODELS[-1] in downloads:
                say(f"With --tiny, the demo downloads only {_in_gb(MODELS[:-1])}.")
        if missing:
            say(f"Converted for llama.cpp, the models take {_in_gb(missing, CONVERTED_SHARE)} in {CACHE}.")
        for model in missing:
            prepare(model)
    except OSError as error:
        raise UserError(f"cannot store the models: {error}. Set HF_HOME to keep them elsewhere") from None
    return models


def _in_gb(models: Sequence["Model"], share: float = 1) -> str:
    return f"{sum(model.download_bytes for model in models) * share / 1e9:.1f} GB"


async def _serve_models(settings: Settings, models: Sequence["Model"]) -> None:
    """`models` go from the smallest to the largest, which is made the big tier."""
    say(f"Starting {len(models)} models in llama.cpp.")
    # They run side by side, and llama.cpp slows badly when it has more threads than free cores.
    threads = max(1, (os.cpu_count() or 1) // (2 * len(models)))
    async with contextlib.AsyncExitStack() as stack:
        servers = [await stack.enter_async_context(model_server(m.name, m.path, threads)) for m in models]
        upstreams = []
        for server in servers:
            url, tier = await server.url(), "big" if server is servers[-1] else "small"
            upstreams.append(Upstream(base_url=url, model=server.name, tier=tier))
            stack.callback(asyncio.create_task(_report_death(server)).cancel)
            say(f"  {server.name} at {url}")
        await serve(settings.model_copy(update={"upstreams": upstreams}), partial(_greet, settings))


async def _report_death(server: ModelServer) -> None:
    say(f"Warning: {await server.death()}\nThe mesh goes on without it until the demo is started again.")


async def _greet(settings: Settings, url: str) -> None:
    key = next(iter(settings.server.api_keys), "")
    say(f"\nAsking: {QUESTION}")
    try:
        await asyncio.to_thread(ask, url, QUESTION, key=key)
    except UserError:
        return  # the gateway was stopped before it was asked
    body = json.dumps({"model": "mesh", "messages": [{"role": "user", "content": _NEXT_QUESTION}]})
    header = ' -H "Authorization: Bearer $MESHGATE_API_KEY"' if key else ""
    say(f"\nAsk your own:\n  curl {url}/v1/chat/completions{header} -d {shlex.quote(body)}")
    say('\nThese models are too small to judge, so replies that the rules cannot compare stay "unsure".')
    if settings.journal.keep_text is KeepText.ALL:
        say("The journal keeps what you ask. MESHGATE_JOURNAL__KEEP_TEXT=never turns that off.")
    say("\nServing until Ctrl-C.")
