"""Asks a server which chat models it has, and their size, context and tool support."""

import asyncio
import re
from typing import Any

from msgspec import Struct, structs

from app.core.reply import Failure, Fault
from app.core.tiers import stated_size
from app.upstream.client import Client, Endpoint
from app.upstream.errors import UpstreamError

# Ollama's default below 24 GiB of VRAM. The real one shows only while the model is loaded.
OLLAMA_DEFAULT_CONTEXT = 4096

_NOT_CHAT = re.compile(
    r"embed|rerank|whisper|\btts\b|transcribe|moderation|dall-e|gpt-image|realtime|minilm|\bbge-",
    re.IGNORECASE,
)


class Facts(Struct, frozen=True):
    """None where the server does not say."""

    server: str = ""
    chat: bool = True
    params_b: float | None = None
    context_length: int | None = None
    context_is_assumed: bool = False
    tools: bool | None = None


async def list_models(client: Client, endpoint: Endpoint, wanted: set[str] | None) -> dict[str, Facts]:
    """Facts by model name. `wanted` names the models worth a further request, where not all are."""
    listing = await client.fetch(endpoint, endpoint.api("/models"))
    listed = listing if isinstance(listing, list) else _dig(listing, "data") or []
    if not isinstance(listed, list):
        raise UpstreamError(Failure(Fault.MALFORMED))
    entries = {entry["id"]: entry for entry in listed if isinstance(_dig(entry, "id"), str)}
    models = {name: _from_entry(entry) for name, entry in entries.items()}

    async def native(path: str, body: Any = None) -> Any:
        try:
            return await client.fetch(endpoint, endpoint.native(path), body)
        except UpstreamError:
            return None

    if any(
        _dig(entry, "meta", "n_params") or entry.get("owned_by") == "llamacpp" for entry in entries.values()
    ):
        tools = _dig(await native("/props"), "chat_template_caps", "supports_tools")
        return {
            name: structs.replace(facts, server="llama.cpp", tools=tools) for name, facts in models.items()
        }
    if any(facts.context_length for facts in models.values()):
        return models
    loaded = await native("/api/ps")
    if isinstance(loaded, dict) and "models" in loaded:
        names = [name for name in models if wanted is None or {name, name.removesuffix(":latest")} & wanted]
        shown = await asyncio.gather(*(native("/api/show", {"model": name}) for name in names))
        return {
            name: _from_ollama(models[name], show, _loaded_context(loaded, name))
            for name, show in zip(names, shown, strict=True)
        }
    for entry in _items(await native("/api/v1/models"), "models"):
        if _dig(entry, "key") in list(models):
            models[entry["key"]] = _from_lm_studio(entry)
    return models


def facts_for(models: dict[str, Facts], model: str) -> Facts | None:
    facts = models.get(model) or models.get(f"{model}:latest")
    # llama.cpp serves its one model under any name.
    only = next(iter(models.values())) if len(models) == 1 else None
    return facts or (only if only and only.server == "llama.cpp" else None)


async def load_and_measure(client: Client, endpoint: Endpoint, model: str) -> int | None:
    """Have Ollama load a model, which is the one way to learn the context that it really gets."""
    await client.fetch(endpoint, endpoint.native("/api/generate"), {"model": model, "stream": False})
    return _loaded_context(await client.fetch(endpoint, endpoint.native("/api/ps")), model)


def _from_entry(entry: dict[str, Any]) -> Facts:
    parameters = _count(entry, "meta", "n_params")
    contexts = (
        ("meta", "n_ctx"),
        ("max_model_len",),
        ("context_length",),
        ("context_window",),
        ("max_context_length",),
    )
    supported = entry.get("supported_parameters")
    return Facts(
        chat=not _NOT_CHAT.search(entry["id"]),
        params_b=parameters / 1e9 if parameters else None,
        context_length=next(filter(None, (_count(entry, *path) for path in contexts)), None),
        tools="tools" in supported if isinstance(supported, list) else None,
    )


def _from_ollama(facts: Facts, show: Any, loaded_context: int | None) -> Facts:
    parameters = _count(show, "model_info", "general.parameter_count")
    trained = _count(show, "model_info", f"{_dig(show, 'model_info', 'general.architecture')}.context_length")
    modelfile = re.search(r"^num_ctx\s+(\d{1,9})", str(_dig(show, "parameters")), re.MULTILINE)
    assumed = int(modelfile[1]) if modelfile else OLLAMA_DEFAULT_CONTEXT
    capabilities = _items(show, "capabilities")
    if _dig(show, "remote_host"):  # a cloud model, which runs with its whole context
        loaded_context = trained
    return Facts(
        server="ollama",
        chat="completion" in capabilities if capabilities else facts.chat,
        params_b=parameters / 1e9 if parameters else None,
        context_length=loaded_context or min(assumed, trained or assumed),
        context_is_assumed=loaded_context is None,
        tools="tools" in capabilities if capabilities else None,
    )


def _from_lm_studio(entry: dict[str, Any]) -> Facts:
    contexts = (
        _count(instance, "config", "context_length") for instance in _items(entry, "loaded_instances")
    )
    return Facts(
        server="lmstudio",
        chat=entry.get("type") != "embedding",
        params_b=stated_size(str(entry.get("params_string"))),
        context_length=next(filter(None, contexts), None),
    )


def _loaded_context(loaded: Any, name: str) -> int | None:
    running = (
        m
        for m in _items(loaded, "models")
        if {name, f"{name}:latest"} & {str(_dig(m, "name")), str(_dig(m, "model"))}
    )
    return _count(next(running, None), "context_length")


def _dig(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _items(value: Any, key: str) -> list[Any]:
    found = _dig(value, key)
    return found if isinstance(found, list) else []


def _count(value: Any, *path: str) -> int | None:
    found = _dig(value, *path)
    return int(found) if isinstance(found, int | float) and 1 <= found < 1e15 else None
