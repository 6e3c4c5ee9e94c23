"""The `[server]` section."""

from typing import Annotated

from pydantic import Field, field_validator

from app.config.values import Keys, Name, Section
from app.decision.policy import Seconds


class Server(Section):
    host: Name = "127.0.0.1"
    port: int = Field(default=8400, ge=0, le=65535)
    api_keys: Keys = Field(default=[], repr=False)
    admin_keys: Keys = Field(default=[], repr=False)
    max_turns: int = Field(default=4096, ge=1)
    max_memory_mb: int = Field(default=1024, ge=1)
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
