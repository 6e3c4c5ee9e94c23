"""Validation errors in words that name the key, and for a typo the nearest valid one."""

import difflib
from collections.abc import Iterable

from pydantic import BaseModel, ValidationError

from app.config.journal import JournalSettings
from app.config.keys import NamedKey
from app.config.server import Server
from app.config.settings import MeshSettings, Settings
from app.config.upstream import Price, Upstream

_SECTIONS: dict[str | int, type[BaseModel]] = {
    "server": Server,
    "upstreams": Upstream,
    "mesh": MeshSettings,
    "meshes": MeshSettings,
    "journal": JournalSettings,
    "keys": NamedKey,
}
_SHAPES: dict[tuple[str | int, ...], str] = {
    ("upstreams",): "write each upstream under [[upstreams]], with double brackets",
    ("keys",): "write each key under [[keys]], with double brackets",
    ("meshes",): "write each mesh under [meshes.NAME]",
}


def nearest(word: str, valid: Iterable[str]) -> str:
    """A hint to put after a complaint about `word`."""
    folded = {each.lower(): each for each in valid}
    close = difflib.get_close_matches(word.lower()[:100], folded, n=1, cutoff=0.5)
    return f"; did you mean {folded[close[0]]!r}?" if close else ""


def explain(error: ValidationError, within: tuple[str, ...] = ()) -> str:
    """Values are left out, since one may be a key. A typo comes first: it often causes the other errors."""
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    path = (*within, *problem["loc"])
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")
    if problem["type"] == "extra_forbidden":
        if path[:-1] == ("mesh",) and isinstance(problem["input"], dict) and not within:
            return f"unknown key {where}; did you mean [meshes.{path[-1]}]?"
        return f"unknown key {where}{_hint(path)}"
    message = _SHAPES.get(path) or problem["msg"].removeprefix("Value error, ")
    return f"{where}: {message}" if where else message


def _hint(path: tuple[str | int, ...]) -> str:
    key = str(path[-1])
    here = _SECTIONS[path[0]] if len(path) > 1 else Settings
    if path[-2:-1] == ("price",):
        return nearest(key, Price.model_fields)
    # `model` under [[keys]] is a slip for `models`, though [[upstreams]] has a setting of that name.
    if twins := {f"{key}s", key.removesuffix("s")} & here.model_fields.keys():
        return nearest(key, twins)
    for name, section in _SECTIONS.items():
        if key in section.model_fields:
            return f"; it belongs under {f'[[{name}]]' if name in ('upstreams', 'keys') else f'[{name}]'}"
    return nearest(key, here.model_fields)
