"""What a server says of its models, and how a new look at it adds to the last."""

import re

from msgspec import Struct, structs

# Ollama's default below 24 GiB of VRAM. The real one shows only while the model is loaded.
OLLAMA_DEFAULT_CONTEXT = 4096

EMBEDS = re.compile(r"embed|minilm|\bbge-", re.IGNORECASE)
"""Matches the names of embeddings models."""


class Facts(Struct, frozen=True):
    """None where the server does not say."""

    server: str = ""
    chat: bool = True
    params_b: float | None = None
    context_length: int | None = None
    context_is_assumed: bool = False
    tools: bool | None = None
    images: bool | None = None
    slots: int | None = None
    """How many calls it works on at once."""
    weights: frozenset[str] | None = None
    """Fingerprints of the weights behind the name, such as a digest. Names that share one are one model."""
    other_names: tuple[str, ...] | None = None

    def updated(self, new: "Facts") -> "Facts":
        """The request that told us something may have failed this time, so silence erases nothing."""
        if not new.server and not new.context_length:
            return self if self.server else new  # nothing says what kind of server this is
        if (self.server, new.server, new.tools) == ("ollama-cloud", "ollama", None):
            return self  # only `/api/show` tells the two apart, and it would have listed the capabilities
        if new.server != self.server:
            return new
        stated = {name: value for name, value in structs.asdict(new).items() if value is not None}
        if new.context_is_assumed and self.context_length:
            # An idle model is unloaded, and will most likely come back with the context that it had.
            del stated["context_length"]
        if new.tools is None and self.tools is not None:
            del stated["chat"]  # a guess from the name, where the server once listed its capabilities
        return structs.replace(self, **stated)


Models = dict[str, Facts]


def listed_name(models: Models, model: str) -> str | None:
    """The name under which the server lists this model."""
    if model in models:
        return model
    for name, facts in models.items():
        if name == f"{model}:latest" or model in (facts.other_names or ()):
            return name
        if facts.server.startswith("ollama") and ollama_name(name) == ollama_name(model):
            return name
    return None


def facts_for(models: Models, model: str) -> Facts | None:
    """The facts of the listed model that answers to this name."""
    if name := listed_name(models, model):
        return models[name]
    listed = list(models.values())
    if len(listed) == 1 and listed[0].server == "llama.cpp":
        return listed[0]  # it serves its one model under any name
    if any(facts.server == "ollama" for facts in listed):
        # Whatever this name turns out to mean, the server will trim its prompts.
        return Facts("ollama", context_length=OLLAMA_DEFAULT_CONTEXT, context_is_assumed=True)
    return None


def only_embeds(models: Models, model: str) -> bool:
    facts = facts_for(models, model)
    if facts and facts.server in ("ollama", "lmstudio"):
        return not facts.chat
    return bool(EMBEDS.search(model))


def ollama_name(name: str) -> str:
    """To Ollama, `Llama3`, `llama3:latest` and `library/llama3` are one model."""
    return name.lower().removeprefix("registry.ollama.ai/").removeprefix("library/").removesuffix(":latest")
