"""The `[journal]` section."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field, field_validator

from app.config.values import Section
from app.decision.policy import AnyCase

OFF = "off"
SQLITE = "sqlite:///"
POSTGRES = ("postgresql://", "postgres://")


class KeepText(StrEnum):
    """For which turns the conversation and the replies are stored."""

    NEVER = "never"
    FLAGGED = "flagged"
    """Those that need review, were reviewed or failed."""
    ALL = "all"


class JournalSettings(Section):
    url: str | None = Field(default=None, repr=False)
    """None stands for a SQLite file in the user's state folder. A PostgreSQL URL may hold a password."""
    # A month is the longest budget period, so every turn that counts towards a budget can be looked up.
    keep_days: float = Field(default=30, gt=0, le=36_500)
    keep_text: Annotated[KeepText, AnyCase] = KeepText.NEVER

    @field_validator("url")
    @classmethod
    def _known_database(cls, url: str | None) -> str | None:
        if url is None or url.startswith(POSTGRES) or (url.startswith(SQLITE) and url != SQLITE):
            return url
        if url.lower() == OFF:
            return OFF
        raise ValueError('must be "sqlite:///FILE", "postgresql://..." or "off"')
