"""An `[[upstreams]]` entry."""

import os
import re
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    Field,
    field_validator,
)

from app.config.values import Name, Section, usable_key
from app.decision.policy import AnyCase
from app.pool.tiers import Tier


class Price(Section):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(default=None, ge=0)


class Upstream(Section):
    base_url: str
    model: Name | None = None
    name: Name | None = None
    api_key_env: Name | None = None
    params_b: float | None = Field(default=None, gt=0)
    tier: Annotated[Tier | None, AnyCase] = None
    weight: float = Field(default=1.0, gt=0, le=1e9)
    context_length: int | None = Field(default=None, ge=1)
    max_concurrency: int | None = Field(default=None, ge=1)
    extra_body: dict[str, Any] = Field(default_factory=dict)
    price: Price | None = None

    @field_validator("base_url")
    @classmethod
    def _api_root(cls, typed: str) -> str:
        """Add a missing scheme or `/v1`. The full URL of the chat endpoint is taken as it stands."""
        url = urlsplit(typed if "://" in typed else f"http://{typed}")
        if url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or " " in typed:
            raise ValueError("must be an http or https URL, such as http://127.0.0.1:8001/v1")
        if url.username or url.password:
            raise ValueError("must not hold credentials; name a key's variable in api_key_env")
        path = url.path.rstrip("/")
        if path.endswith("/chat/completions"):
            path = path.removesuffix("/chat/completions")
        elif not re.search(r"/v\d", path):
            path += "/v1"
        return url._replace(path=path, fragment="").geturl()

    @field_validator("api_key_env")
    @classmethod
    def _variable_is_set(cls, name: str | None) -> str | None:
        if name is None:
            return None
        if os.environ.get(name, "").strip():
            usable_key(os.environ[name])
            return name
        # A key pasted here by mistake must not be printed.
        if not name.isidentifier() or (len(name) > 24 and not name.isupper()):
            raise ValueError("must be the name of an environment variable, not the key itself")
        raise ValueError(f"the environment variable {name} is not set")

    @property
    def api_key(self) -> str | None:
        return os.environ[self.api_key_env].strip() if self.api_key_env else None
