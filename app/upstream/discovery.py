"""Asks a server which chat models it has, and their size, context and tool support.

Every server has `/v1/models`, and the local ones say more through an API of their own. Any document may
be missing or of another shape, which leaves a fact unknown and is never an error.
"""

import asyncio
import re
from collections.abc import Iterable
from typing import Any

from msgspec import Struct, structs

from app.chat.reply import Failure, Fault
from app.pool.tiers import stated_size
from app.upstream.client import Client, Endpoint
from app.upstream.errors import UpstreamError

# Ollama's default below 24 GiB of VRAM. The real one shows only while the model is loaded.
OLLAMA_DEFAULT_CONTEXT = 4096

# Start-up waits this long for a server at most. A slower one joins when it answers.
FIRST_LOOK_S = 3

# Where an entry of `/v1/models` may give its context. The limits of a running server come first.
_CONTEXT_PATHS = (
    ("meta", "n_ctx"),  # llama.cpp, for one slot
    ("max_model_len",),  # vLLM
    ("context_length",),  # OpenRouter
    ("context_window",),  # Groq
    ("max_context_length",),  # Mistral
)
_NOT_CHAT = re.compile(
    r"embed|rerank|whisper|\btts\b|transcribe|moderation|dall-e|gpt-image|realtime|minilm|\bbge-",
    re.IGNORECASE,
)
# Far above any model's parameters. It keeps infinity, and what would overflow a float, out of the facts.
_LARGEST_COUNT = 1e15


class Facts(Struct, frozen=True):
    """None where the server does not say."""

    server: str = ""
    chat: bool = True
    params_b: float | None = None
    context_length: int | None = None
    context_is_assumed: bool = False
    tools: bool | None = None
    images: bool | None = None


Models = dict[str, Facts]


async def list_models(client: Client, endpoint: Endpoint, wanted: set[str] | None) -> Models:
    """Facts by model name. `wanted` names the models worth a further request, where not all are."""

    async def native(path: str, body: Any = None) -> Any:
        try:
            return await client.fetch(endpoint, endpoint.native(path), body)
        except UpstreamError:
            return None

    entries = _entries(await client.fetch(endpoint, endpoint.api("/models")))
    models = {entry["id"]: _from_entry(entry) for entry in entries}
    owners = [entry.get("owned_by") for entry in entries]

    if "llamacpp" in owners or any(facts.params_b for facts in models.values()):
        return _from_llama_cpp(models, await native("/props"))
    if any(facts.context_length for facts in models.values()):
        return models  # vLLM and the hosted catalogues say all that they know in the listing

    running = await native("/api/ps")
    # Either sign will do: one failed request must not hide that this server trims prompts.
    if "library" in owners or (isinstance(running, dict) and "models" in running):
        names = [name for name in models if wanted is None or _untagged(name) in map(_untagged, wanted)]
        shown = await asyncio.gather(*(native("/api/show", {"model": name}) for name in names))
        return {
            name: _from_ollama(models[name], show, _running_context(running, name))
            for name, show in zip(names, shown, strict=True)
        }
    return _from_lm_studio(models, await native("/api/v1/models"))


def facts_for(models: Models, model: str) -> Facts | None:
    """The facts of the listed model that answers to this name."""
    listed = list(models.values())
    if len(listed) == 1 and listed[0].server == "llama.cpp":
        return listed[0]  # it serves its one model under any name
    return models.get(model) or models.get(f"{model}:latest")


async def load_and_measure(client: Client, endpoint: Endpoint, model: str) -> int | None:
    """Have Ollama load a model, which is the one way to learn the context that it really gets."""
    await client.fetch(endpoint, endpoint.native("/api/generate"), {"model": model, "stream": False})
    return _running_context(await client.fetch(endpoint, endpoint.native("/api/ps")), model)


def _entries(listing: Any) -> list[dict[str, Any]]:
    # Some servers send a bare list, and an Ollama without models sends `"data": null`.
    listed = (listing["data"] or []) if isinstance(listing, dict) and "data" in listing else listing
    if not isinstance(listed, list):
        raise UpstreamError(Failure(Fault.MALFORMED))
    return [entry for entry in listed if isinstance(name := _dig(entry, "id"), str) and name.strip()]


def _from_entry(entry: dict[str, Any]) -> Facts:
    supported = _items(entry, "supported_parameters")  # OpenRouter
    return Facts(
        server="vllm" if entry.get("owned_by") == "vllm" else "",
        chat=not _NOT_CHAT.search(entry["id"]),
        params_b=_billions(entry, "meta", "n_params"),
        context_length=_first(_count(entry, *path) for path in _CONTEXT_PATHS),
        tools="tools" in supported if supported else None,
    )


def _from_llama_cpp(models: Models, props: Any) -> Models:
    """With a template that ignores tools it answers in prose, and no error would ever show that."""
    stated = _dig(props, "chat_template_caps", "supports_tools")
    tools = stated if isinstance(stated, bool) else None
    return {name: structs.replace(facts, server="llama.cpp", tools=tools) for name, facts in models.items()}


def _from_ollama(listed: Facts, show: Any, running_context: int | None) -> Facts:
    info, capabilities = _dig(show, "model_info"), _items(show, "capabilities")
    trained_context = _count(info, f"{_dig(info, 'general.architecture')}.context_length")
    facts = Facts(
        server="ollama",
        chat="completion" in capabilities if capabilities else listed.chat,
        params_b=_billions(info, "general.parameter_count"),
        context_length=running_context,
        tools="tools" in capabilities if capabilities else None,
        # A model without vision answers as if the image were not there.
        images="vision" in capabilities if capabilities else None,
    )
    if _dig(show, "remote_host"):
        # A cloud model has its whole context, and refuses a longer prompt instead of trimming it.
        return structs.replace(facts, server="ollama-cloud", context_length=trained_context)
    if running_context:
        return facts
    in_modelfile = re.search(r"^num_ctx\s+([1-9]\d{0,8})", str(_dig(show, "parameters")), re.MULTILINE)
    likely = int(in_modelfile[1]) if in_modelfile else OLLAMA_DEFAULT_CONTEXT
    likely = min(likely, trained_context or likely)
    return structs.replace(facts, context_length=likely, context_is_assumed=True)


def _running_context(running: Any, name: str) -> int | None:
    """From Ollama's `/api/ps`."""
    return _first(
        _count(model, "context_length")
        for model in _items(running, "models")
        if _untagged(str(_dig(model, "name"))) == _untagged(name)
    )


def _untagged(name: str) -> str:
    """To Ollama, `llama3` and `llama3:latest` are one model."""
    return name.removesuffix(":latest")


def _from_lm_studio(models: Models, catalogue: Any) -> Models:
    """Only a loaded instance has a context: `max_context_length` is often far more than it will get."""
    described = {
        key: Facts(
            server="lmstudio",
            chat=entry.get("type") != "embedding",
            params_b=stated_size(str(entry.get("params_string"))),
            context_length=_first(
                _count(instance, "config", "context_length") for instance in _items(entry, "loaded_instances")
            ),
        )
        for entry in _items(catalogue, "models")
        if isinstance(key := _dig(entry, "key"), str)
    }
    return {name: described.get(name, facts) for name, facts in models.items()}


def _dig(document: Any, *path: str) -> Any:
    for key in path:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _items(document: Any, key: str) -> list[Any]:
    found = _dig(document, key)
    return found if isinstance(found, list) else []


def _count(document: Any, *path: str) -> int | None:
    found = _dig(document, *path)
    return int(found) if type(found) in (int, float) and 1 <= found < _LARGEST_COUNT else None


def _billions(document: Any, *path: str) -> float | None:
    count = _count(document, *path)
    return count / 1e9 if count else None


def _first(counts: Iterable[int | None]) -> int | None:
    return next(filter(None, counts), None)
