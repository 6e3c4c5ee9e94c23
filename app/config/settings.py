"""All the sections together, and the checks that span several of them."""

from typing import Annotated, Self

from pydantic import (
    BeforeValidator,
    Field,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.config.server import Server
from app.config.upstream import Upstream
from app.config.values import Name, listed, used_twice
from app.decision.policy import Policy

DEFAULT_MESH = "mesh"


class MeshSettings(Policy):
    workers: Annotated[list[Name] | None, NoDecode, BeforeValidator(listed), Field(min_length=1)] = None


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
