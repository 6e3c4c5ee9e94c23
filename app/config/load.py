"""Reads the settings: flags win over the environment, and the environment over the file."""

import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_settings import BaseSettings, InitSettingsSource, PydanticBaseSettingsSource, SettingsError

from app.config.explain import explain, nearest
from app.config.journal import SQLITE, JournalSettings
from app.config.server import Server
from app.config.settings import MeshSettings, Settings
from app.config.upstream import Upstream
from app.config.values import ConfigError

S = TypeVar("S", bound=BaseSettings)

DEFAULT_FILE = Path("config.toml")


def load_settings(path: Path | None = None, upstreams: Sequence[str] = (), **server_flags: Any) -> Settings:
    given = {key: value for key, value in server_flags.items() if value is not None}
    settings = _layered(Settings, _stored(path), {"server": given} if given else {})
    try:
        added = [Upstream(base_url=url) for url in upstreams]
    except ValidationError as error:
        raise ConfigError(f"--upstream {explain(error)}") from None
    return settings.model_copy(update={"upstreams": [*settings.upstreams, *added]})


def load_journal_settings(path: Path | None = None) -> JournalSettings:
    """That section alone, so that reading the journal needs none of the gateway's keys."""

    class JournalAlone(BaseSettings):
        model_config = Settings.model_config | {"extra": "ignore"}
        journal: JournalSettings = JournalSettings()

    return _layered(JournalAlone, _stored(path), {}).journal


def _stored(path: Path | None) -> dict[str, Any]:
    file = path or DEFAULT_FILE
    stored = _read(file) if path or file.exists() else {}
    _anchor_paths(stored, file.absolute().parent)
    return stored


def _layered(kind: type[S], stored: dict[str, Any], flags: dict[str, Any]) -> S:
    _check_variable_names()

    class Layered(kind):  # type: ignore[valid-type, misc]
        @classmethod
        def settings_customise_sources(
            cls,
            settings_cls: type[BaseSettings],
            init_settings: PydanticBaseSettingsSource,
            env_settings: PydanticBaseSettingsSource,
            *_: Any,
            **__: Any,
        ) -> tuple[PydanticBaseSettingsSource, ...]:
            return init_settings, env_settings, InitSettingsSource(settings_cls, stored)

    try:
        return Layered(**flags)
    except ValidationError as error:
        raise ConfigError(explain(error)) from None
    except SettingsError as error:
        raise ConfigError(f"{error}: a list or table in the environment must be JSON") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8; save it with that encoding") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from None


def _anchor_paths(stored: dict[str, Any], folder: Path) -> None:
    """A relative path in the file starts at the file's folder, wherever a command is run."""
    match stored:
        case {"journal": {"url": str(url)}} if url.startswith(SQLITE) and url != SQLITE:
            stored["journal"]["url"] = f"{SQLITE}{folder / Path(url.removeprefix(SQLITE)).expanduser()}"
    for upstream in upstreams if isinstance(upstreams := stored.get("upstreams"), list) else ():
        match upstream:
            case {"ca_file": str(name)}:
                upstream["ca_file"] = str(folder / Path(name).expanduser())


def _check_variable_names() -> None:
    """pydantic-settings passes over a name that it does not know, which would leave keys unset unnoticed."""
    sections: dict[str, type[BaseModel]] = {
        "server": Server,
        "journal": JournalSettings,
        "mesh": MeshSettings,
    }
    valid = {f"meshgate_{name}__{key}" for name, section in sections.items() for key in section.model_fields}
    near_misses = {name.replace("__", "_") for name in valid} | {"meshgate_api_keys", "meshgate_admin_keys"}
    for name, value in os.environ.items():
        prefix, _, rest = name.lower().partition("_")
        section, nested, _ = rest.partition("__")
        misspelt = prefix == "meshgate" and nested and section not in Settings.model_fields
        # Kubernetes sets SERVICE_NAME_PORT to a tcp:// address for each service.
        if misspelt or (name.lower() in near_misses and not value.startswith("tcp://")):
            raise ConfigError(f"unknown variable {name}{nearest(name, map(str.upper, valid))}")
