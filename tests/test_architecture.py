"""Imports run one way through the folders, and the core reaches no I/O and no clock."""

import ast
from pathlib import Path

import pytest

APP = Path(__file__).parents[1] / "app"
# Each may import those before it.
LAYERS = [
    "core",
    "errors",
    "record",
    "config",
    "upstream",
    "board",
    "observe",
    "engine",
    "api",
    "evaluation",
    "demo",
    "cli",
]
PURE = {
    *(
        "abc",
        "ast",
        "bisect",
        "collections",
        "contextlib",
        "dataclasses",
        "decimal",
        "enum",
        "fractions",
        "functools",
        "hashlib",
        "html",
    ),
    *(
        "itertools",
        "keyword",
        "copy",
        "json",
        "math",
        "operator",
        "re",
        "string",
        "typing",
        "unicodedata",
        "urllib.parse",
    ),
    *("collections.abc", "jsonschema_rs", "msgspec", "pydantic", "app.core"),
}


def imports(layer):
    for path in [*APP.glob(f"{layer}.py"), *APP.glob(f"{layer}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield "." * node.level + (node.module or "")


def test_every_folder_is_a_layer():
    assert {path.stem for path in APP.iterdir() if not path.name.startswith("_")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_below_it(layer):
    used = {name.split(".")[1] for name in imports(layer) if name.startswith("app.")}
    assert used <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_the_core_imports_no_io():
    assert {"app.core" if name.startswith("app.core") else name for name in imports("core")} - PURE == set()
