"""An `[[upstreams]]` entry."""

import os
import re
import ssl
from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, Field, field_validator

from app.config.values import KeyVariable, Name, Section, secret_in
from app.decision.policy import AnyCase
from app.pool.tiers import Tier


def _holds_a_header_value(variable: str) -> str:
    _header_value(secret_in(variable))
    return variable


def _header_value(value: str) -> str:
    if not re.fullmatch(r"[ -~]*", value):
        raise ValueError("a header's value must be printable ASCII, on one line")
    return value


class Price(Section):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(default=None, ge=0)


class Upstream(Section):
    base_url: str
    model: Name | None = None
    name: Name | None = None
    api_key_env: KeyVariable | None = None
    params_b: float | None = Field(default=None, gt=0)
    tier: Annotated[Tier | None, AnyCase] = None
    weight: float = Field(default=1.0, gt=0, le=1e9)
    context_length: int | None = Field(default=None, ge=1)
    max_concurrency: int | None = Field(default=None, ge=1)
    extra_body: dict[str, Any] = Field(default_factory=dict)
    price: Price | None = None
    drop: list[Name] = Field(default_factory=list)
    headers: dict[str, Annotated[str, AfterValidator(_header_value)]] = Field(default_factory=dict)
    headers_env: dict[str, Annotated[Name, AfterValidator(_holds_a_header_value)]] = Field(
        default_factory=dict
    )
    stream: bool = True
    ca_file: Name | None = None

    @field_validator("base_url")
    @classmethod
    def _api_root(cls, typed: str) -> str:
        url = urlsplit(typed if "://" in typed else f"http://{typed}")
        if url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or " " in typed:
            raise ValueError("must be an http or https URL, such as http://127.0.0.1:8001/v1")
        if url.username or url.password:
            raise ValueError("must not hold credentials; name a key's variable in api_key_env")
        return url._replace(path=_api_path(url), fragment="").geturl()

    @field_validator("drop")
    @classmethod
    def _leaves_a_request(cls, fields: list[str]) -> list[str]:
        if "stream" in fields:
            raise ValueError("cannot hold stream; for a server that cannot stream, set stream = false")
        for field in {"model", "messages", "role", "content"}.intersection(fields):
            raise ValueError(f"cannot hold {field}, which every request needs")
        return fields

    @field_validator("headers", "headers_env")
    @classmethod
    def _header_names(cls, headers: dict[str, str]) -> dict[str, str]:
        for name in headers:
            if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):  # a token, in RFC 9110
                raise ValueError("a header's name must be letters, digits and hyphens, with no colon")
            if name.lower() in ("content-length", "transfer-encoding", "accept-encoding"):
                raise ValueError(f"{name} is the gateway's to set")
        return {name.lower(): value for name, value in headers.items()}

    @field_validator("ca_file")
    @classmethod
    def _holds_certificates(cls, path: str | None) -> str | None:
        if path is not None:
            path = str(Path(path).expanduser())
            try:
                ssl.create_default_context(cafile=path)
            except ssl.SSLError:
                raise ValueError(f"{path} holds no certificate in PEM form") from None
            except OSError as error:
                raise ValueError(f"cannot read {path}: {error.strerror}") from None
        return path

    @property
    def api_key(self) -> str | None:
        return os.environ[self.api_key_env].strip() if self.api_key_env else None

    @property
    def secret_headers(self) -> dict[str, str]:
        return {header: os.environ[variable].strip() for header, variable in self.headers_env.items()}

    @property
    def address(self) -> Hashable:
        """Equal for upstreams that reach one server in one way, so that it need be asked only once."""
        headers = frozenset(self.headers.items()), frozenset(self.headers_env.items())
        return self.base_url, self.api_key_env, headers, self.ca_file


def _api_path(url: SplitResult) -> str:
    """Adds a missing `/v1`. The full URL of the chat endpoint is taken as it stands."""
    path = url.path.rstrip("/")
    if path.endswith("/chat/completions"):
        return path.removesuffix("/chat/completions")
    if not path and url.netloc.lower().endswith(".azure.com"):
        return "/openai/v1"  # Azure's portal shows an endpoint without its path
    # The version of an Azure deployment's API is in the query.
    if re.search(r"/v\d|/deployments/.", path) or "api-version=" in url.query:
        return path
    return f"{path}/v1"
