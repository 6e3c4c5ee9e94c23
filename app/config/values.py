"""The kinds of value that settings are made of, and the checks that several sections share."""

import ipaddress
import json
import os
import re
from collections import Counter
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
)
from pydantic_settings import NoDecode

from app.errors import UserError


class ConfigError(UserError):
    """Start-up cannot go on. The message names the setting."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def used_twice(names: list[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def listed(value: Any) -> Any:
    """A list, also as an environment variable gives it: comma-separated, or JSON."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("["):
        return json.loads(value)
    return [item.strip() for item in value.split(",") if item.strip()]


def usable_key(key: str) -> str:
    if not re.fullmatch(r"[!-~]+", key := key.strip()):
        raise ValueError("a key must be printable ASCII without spaces, and not empty")
    return key


def secret_in(variable: str) -> str:
    if secret := os.environ.get(variable, "").strip():
        return secret
    # A key pasted here by mistake must not be printed.
    if not variable.isidentifier() or (len(variable) > 24 and not variable.isupper()):
        raise ValueError("must be the name of an environment variable, not the key itself")
    raise ValueError(f"the environment variable {variable} is not set")


def _holds_a_key(variable: str) -> str:
    usable_key(secret_in(variable))
    return variable


Keys = Annotated[list[Annotated[str, AfterValidator(usable_key)]], NoDecode, BeforeValidator(listed)]
Name = Annotated[str, Field(min_length=1)]
KeyVariable = Annotated[Name, AfterValidator(_holds_a_key)]
"""The name of an environment variable that holds a key."""


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)
