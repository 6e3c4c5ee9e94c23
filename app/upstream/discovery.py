"""Asks a server which chat models it has, and their size, context and tool support.

Every server has `/v1/models`, and the local ones say more through an API of their own. Any document may
be missing or of another shape, which leaves a fact unknown and is never an error.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable
from itertools import pairwise
from typing import Any

from msgspec import structs

from app.chat.reply import Failure, Fault
from app.pool.tiers import stated_size
from app.upstream.client import Client
from app.upstream.documents import billions_at, count_at, dig, list_at
from app.upstream.endpoint import Endpoint
from app.upstream.errors import UpstreamError
from app.upstream.facts import EMBEDS, OLLAMA_DEFAULT_CONTEXT, Facts, Models, ollama_name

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
    rf"{EMBEDS.pattern}|rerank|whisper|\btts\b|transcribe|moderation|dall-e|gpt-image|realtime",
    re.IGNORECASE,
)

FetchNative = Callable[..., Awaitable[Any]]
"""Fetches a document of the server's own API, or None."""


async def list_models(client: Client, endpoint: Endpoint, wanted: set[str] | None) -> Models:
    """Facts by model name. `wanted` names the models worth a further request, where not all are."""

    async def native(path: str, body: Any = None, **query: str) -> Any:
        url = endpoint.native(path)
        try:
            return await client.fetch(endpoint, url.copy_merge_params(query) if query else url, body)
        except UpstreamError:
            return None

    entries = _entries(await client.fetch(endpoint, endpoint.api("/models")))
    models = {entry["id"]: _from_entry(entry, endpoint) for entry in entries}
    owners = [entry.get("owned_by") for entry in entries]

    if "llamacpp" in owners or any(facts.params_b for facts in models.values()):
        return await _ask_llama_cpp(native, models, entries, endpoint)
    if any(facts.context_length for facts in models.values()):
        return models  # vLLM and the hosted catalogues say all that they know in the listing

    running = await native("/api/ps")
    # Either sign will do: one failed request must not hide that this server trims prompts.
    if "library" in owners or (isinstance(running, dict) and "models" in running):
        return await _ask_ollama(native, models, running, wanted)
    return _from_lm_studio(models, await native("/api/v1/models"))


async def load_and_measure(client: Client, endpoint: Endpoint, model: str) -> int | None:
    """Have Ollama load a model, which is the one way to learn the context that it really gets."""
    await client.fetch(endpoint, endpoint.native("/api/generate"), {"model": model, "stream": False})
    return _running_context(await client.fetch(endpoint, endpoint.native("/api/ps")), model)


def _entries(listing: Any) -> list[dict[str, Any]]:
    # Some servers send a bare list, and an Ollama without models sends `"data": null`.
    listed = (listing["data"] or []) if isinstance(listing, dict) and "data" in listing else listing
    if not isinstance(listed, list):
        raise UpstreamError(Failure(Fault.MALFORMED))
    return [entry for entry in listed if isinstance(name := dig(entry, "id"), str) and name.strip()]


def _from_entry(entry: dict[str, Any], endpoint: Endpoint) -> Facts:
    supported = list_at(entry, "supported_parameters")  # OpenRouter
    is_vllm, root = entry.get("owned_by") == "vllm", entry.get("root")
    return Facts(
        server="vllm" if is_vllm else "",
        chat=not _NOT_CHAT.search(entry["id"]),
        params_b=billions_at(entry, "meta", "n_params"),
        context_length=_first(count_at(entry, *path) for path in _CONTEXT_PATHS),
        tools="tools" in supported if supported else None,
        # An adapter has a parent. A root may be a path such as /model, which says nothing across servers.
        weights=_fingerprints(f"{endpoint.base} {root}")
        if is_vllm and root and not entry.get("parent")
        else None,
    )


async def _ask_llama_cpp(
    native: FetchNative, models: Models, entries: list[dict[str, Any]], endpoint: Endpoint
) -> Models:
    props = await native("/props")

    async def describe(entry: dict[str, Any]) -> Facts:
        name, own = entry["id"], props
        if "status" in entry or dig(props, "role") == "router":
            # A router keeps a process for each model, and would start one just to answer this request.
            is_loaded = dig(entry, "status", "value") in ("loaded", None)
            own = await native("/props", model=name, autoload="false") if is_loaded else None
        # With a template that ignores tools it answers in prose, and no error would ever show that.
        tools = dig(own, "chat_template_caps", "supports_tools")
        return structs.replace(
            models[name],
            server="llama.cpp",
            context_length=models[name].context_length
            or count_at(own, "default_generation_settings", "n_ctx"),
            tools=tools if isinstance(tools, bool) else None,
            slots=count_at(own, "total_slots"),
            weights=_fingerprints(f"{endpoint.base} {_weight_files(entry) or name}"),
            other_names=tuple(map(str, list_at(entry, "aliases"))) or None,
        )

    described = await asyncio.gather(*map(describe, entries))
    return {entry["id"]: facts for entry, facts in zip(entries, described, strict=True)}


def _weight_files(entry: dict[str, Any]) -> list[Any]:
    """From the command with which llama.cpp's router starts a model. Two presets may load the same files."""
    options = dict(pairwise(map(str, list_at(entry.get("status"), "args"))))
    adapters = [value for option, value in options.items() if option.startswith("--lora")]
    return [options["--model"], *adapters] if "--model" in options else []


async def _ask_ollama(native: FetchNative, models: Models, running: Any, wanted: set[str] | None) -> Models:
    tags = await native("/api/tags")

    async def describe(name: str) -> Facts:
        is_wanted = wanted is None or ollama_name(name) in map(ollama_name, wanted)
        show = await native("/api/show", {"model": name}) if is_wanted else None
        return _from_ollama(models[name], show, _ollama_entry(tags, name), _running_context(running, name))

    return dict(zip(models, await asyncio.gather(*map(describe, models)), strict=True))


def _from_ollama(listed: Facts, show: Any, tag: Any, running_context: int | None) -> Facts:
    info, capabilities = dig(show, "model_info"), list_at(show, "capabilities")
    trained_context = count_at(info, f"{dig(info, 'general.architecture')}.context_length")
    facts = Facts(
        server="ollama",
        chat="completion" in capabilities if capabilities else listed.chat,
        params_b=billions_at(info, "general.parameter_count")
        or stated_size(str(dig(tag, "details", "parameter_size"))),
        context_length=running_context,
        tools="tools" in capabilities if capabilities else None,
        # A model without vision answers as if the image were not there.
        images="vision" in capabilities if capabilities else None,
        weights=_fingerprints(dig(tag, "digest"), _ollama_weights(show)),
    )
    if dig(show, "remote_host"):
        # A cloud model has its whole context, and refuses a longer prompt instead of trimming it.
        return structs.replace(facts, server="ollama-cloud", context_length=trained_context)
    if running_context:
        return facts
    in_modelfile = re.search(r"^num_ctx\s+([1-9]\d{0,8})", str(dig(show, "parameters")), re.MULTILINE)
    likely = int(in_modelfile[1]) if in_modelfile else OLLAMA_DEFAULT_CONTEXT
    likely = min(likely, trained_context or likely)
    return structs.replace(facts, context_length=likely, context_is_assumed=True)


def _ollama_weights(show: Any) -> str | None:
    """A Modelfile that only sets a parameter, such as `num_ctx`, gives the same model another digest."""
    files = re.findall(r"^(?:FROM|ADAPTER) .*sha256-(\w{64})", str(dig(show, "modelfile")), re.MULTILINE)
    size = dig(show, "model_info", "general.parameter_count")
    return repr((files, size, dig(show, "system"))) if files else None


def _ollama_entry(document: Any, name: str) -> Any:
    """A model's entry in `/api/tags` or `/api/ps`."""
    entries = list_at(document, "models")
    return next((each for each in entries if ollama_name(str(dig(each, "name"))) == ollama_name(name)), None)


def _running_context(running: Any, name: str) -> int | None:
    return count_at(_ollama_entry(running, name), "context_length")


def _from_lm_studio(models: Models, catalogue: Any) -> Models:
    """Only a loaded instance has a context: `max_context_length` is often far more than it will get."""
    described = {
        key: Facts(
            server="lmstudio",
            chat=entry.get("type") != "embedding",
            params_b=stated_size(str(entry.get("params_string"))),
            context_length=_first(
                count_at(instance, "config", "context_length")
                for instance in list_at(entry, "loaded_instances")
            ),
        )
        for entry in list_at(catalogue, "models")
        if isinstance(key := dig(entry, "key"), str)
    }
    return {name: described.get(name, facts) for name, facts in models.items()}


def _fingerprints(*parts: Any) -> frozenset[str] | None:
    return frozenset(part for part in parts if part and isinstance(part, str)) or None


def _first(counts: Iterable[int | None]) -> int | None:
    return next(filter(None, counts), None)
