"""A `[[keys]]` entry: a named caller and its limits."""

import os
from enum import StrEnum
from typing import Annotated

from pydantic import BeforeValidator, Field

from app.config.values import KeyVariable, Name, Section, listed
from app.decision.policy import AnyCase


class Period(StrEnum):
    """A calendar day or month in UTC."""

    DAY = "day"
    MONTH = "month"


class NamedKey(Section):
    name: Name
    key_env: KeyVariable
    admin: bool = False
    models: Annotated[list[Name] | None, BeforeValidator(listed)] = None
    """None allows every mesh and worker."""
    max_turns: int | None = Field(default=None, ge=1)
    budget: float | None = Field(default=None, ge=0)
    budget_period: Annotated[Period, AnyCase] = Period.MONTH

    @property
    def secret(self) -> str:
        return os.environ[self.key_env].strip()
