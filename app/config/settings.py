"""All the sections together, and the checks that span several of them."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.caller import Caller
from app.config.journal import OFF, JournalSettings
from app.config.keys import NamedKey
from app.config.server import Server
from app.config.upstream import Upstream
from app.config.values import Name, is_loopback, listed, used_twice
from app.decision.policy import Names, Policy

DEFAULT_MESH = "mesh"
_ListedNames = Annotated[Names, NoDecode, BeforeValidator(listed)]


class MeshSettings(Policy):
    labels: _ListedNames = ()
    vote_on: _ListedNames = ()
    ignore_arguments: _ListedNames = ()
    workers: Annotated[list[Name] | None, NoDecode, BeforeValidator(listed), Field(min_length=1)] = None


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MESHGATE_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid", frozen=True
    )

    server: Server = Server()
    journal: JournalSettings = JournalSettings()
    keys: list[NamedKey] = []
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

    @property
    def needs_key(self) -> bool:
        """Whether a caller with no key is refused. `admin_keys` alone leave the gateway open."""
        return bool(self.server.api_keys or self.keys)

    @property
    def has_admin(self) -> bool:
        return bool(self.server.admin_keys) or any(key.admin for key in self.keys)

    def trusts(self, caller: Caller) -> bool:
        """Whether it may change what other callers get: an admin, or anyone if there are no keys at all."""
        return caller.admin or not (self.needs_key or self.has_admin)

    @model_validator(mode="after")
    def _keys_make_sense(self) -> Self:
        if not self.needs_key and not is_loopback(self.server.host):
            raise ValueError(
                f"server: host {self.server.host!r} is open to other machines, so api_keys must be set "
                "(in the file, or as MESHGATE_SERVER__API_KEYS), or callers named under [[keys]]"
            )
        if twice := used_twice([key.name for key in self.keys]):
            raise ValueError(f"the name {twice!r} is used twice under [[keys]]")
        holders = dict.fromkeys(self.server.api_keys, "server.api_keys")
        holders |= dict.fromkeys(self.server.admin_keys, "server.admin_keys")
        for key in self.keys:
            if key.secret in holders:
                raise ValueError(f"the key {key.name!r} has the same value as {holders[key.secret]}")
            holders[key.secret] = f"the key {key.name!r}"
            if key.budget is not None and self.journal.url == OFF:
                raise ValueError(
                    f"the budget of the key {key.name!r} needs a journal, and journal.url is off"
                )
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if DEFAULT_MESH in self.meshes:
            raise ValueError(f"the name {DEFAULT_MESH!r} is used twice: configure that model under [mesh]")
        for name, mesh in self.all_meshes.items():
            if mesh.review_timeout > 0 and not self.has_admin:
                raise ValueError(
                    f"review_timeout of {name!r} needs someone to give verdicts: "
                    "set server.admin_keys, or admin = true under [[keys]]"
                )
            if twice := used_twice(mesh.workers or []):
                raise ValueError(f"the name {twice!r} is used twice in the workers of {name!r}")
        return self
