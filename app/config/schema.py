"""Every setting, with its default and its checks."""

import ipaddress
import json
import os
import re
from collections import Counter
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.core.policy import AnyCase, Policy, Seconds
from app.core.tiers import Tier
from app.errors import UserError

DEFAULT_MESH = "mesh"


class ConfigError(UserError):
    """Start-up cannot go on. The message names the setting."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def used_twice(names: list[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def _listed(value: Any) -> Any:
    """A list, also as an environment variable gives it: comma-separated, or JSON."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("["):
        return json.loads(value)
    return [item.strip() for item in value.split(",") if item.strip()]


def _usable_key(key: str) -> str:
    if not re.fullmatch(r"[!-~]+", key := key.strip()):
        raise ValueError("a key must be printable ASCII without spaces, and not empty")
    return key


Keys = Annotated[list[Annotated[str, AfterValidator(_usable_key)]], NoDecode, BeforeValidator(_listed)]
Name = Annotated[str, Field(min_length=1)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)


class Server(_Section):
    host: Name = "127.0.0.1"
    port: int = Field(default=8400, ge=0, le=65535)
    api_keys: Keys = Field(default=[], repr=False)
    admin_keys: Keys = Field(default=[], repr=False)
    max_turns: int = Field(default=4096, ge=1)
    result_ttl: Annotated[Seconds, Field(gt=0)] = 30
    redis_url: str | None = Field(default=None, repr=False)
    # Under the 30 s that Kubernetes allows by default before it kills.
    shutdown_grace: Seconds = 25

    @field_validator("redis_url")
    @classmethod
    def _redis_scheme(cls, url: str | None) -> str | None:
        if url and not url.startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("must start with redis://, rediss:// or unix://")
        return url or None

    @model_validator(mode="after")
    def _keys_beyond_loopback(self) -> Self:
        if not self.api_keys and not is_loopback(self.host):
            raise ValueError(
                f"host {self.host!r} is open to other machines, so api_keys must be set "
                "(in the file, or as MESHGATE_SERVER__API_KEYS)"
            )
        return self


class Upstream(_Section):
    base_url: str
    model: Name | None = None
    name: Name | None = None
    api_key_env: Name | None = None
    params_b: float | None = Field(default=None, gt=0)
    tier: Annotated[Tier | None, AnyCase] = None
    weight: float = Field(default=1.0, gt=0, le=1e9)
    context_length: int | None = Field(default=None, ge=1)
    max_concurrency: int | None = Field(default=None, ge=1)
    extra_body: dict[str, Any] = {}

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
            _usable_key(os.environ[name])
            return name
        # A key pasted here by mistake must not be printed.
        if not name.isidentifier() or (len(name) > 24 and not name.isupper()):
            raise ValueError("must be the name of an environment variable, not the key itself")
        raise ValueError(f"the environment variable {name} is not set")

    @property
    def api_key(self) -> str | None:
        return os.environ[self.api_key_env].strip() if self.api_key_env else None


class MeshSettings(Policy):
    workers: Annotated[list[Name] | None, NoDecode, BeforeValidator(_listed), Field(min_length=1)] = None


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MESHGATE_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid", frozen=True
    )

    server: Server = Server()
    upstreams: list[Upstream] = []
    mesh: MeshSettings = MeshSettings()
    meshes: dict[Name, MeshSettings] = {}

    @property
    def all_meshes(self) -> dict[str, MeshSettings]:
        """Each mesh by its model name, with unset keys taken from `[mesh]`."""
        return {DEFAULT_MESH: self.mesh} | {
            name: self.mesh.model_copy(update=own.model_dump(exclude_unset=True))
            for name, own in self.meshes.items()
        }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if DEFAULT_MESH in self.meshes:
            raise ValueError(f"the name {DEFAULT_MESH!r} is used twice: configure that model under [mesh]")
        for name, mesh in self.all_meshes.items():
            if mesh.review_timeout > 0 and not self.server.admin_keys:
                raise ValueError(f"review_timeout of {name!r} needs server.admin_keys, which give verdicts")
            if twice := used_twice(mesh.workers or []):
                raise ValueError(f"the name {twice!r} is used twice in the workers of {name!r}")
        return self
