"""Imports run one way through the folders and form no circle, and the core reaches no I/O and no clock."""

import ast
import graphlib
from pathlib import Path

import pytest

APP = Path(__file__).parents[1] / "app"
CORE = ["chat", "agreement", "pool", "decision"]
# Each may import those before it.
LAYERS = [
    *CORE,
    *"errors off_loop caller record config cost upstream board journal observe engine api".split(),
    *"tables batch evaluation demo cli".split(),
]
PURE = """
    abc array ast bisect collections contextlib copy dataclasses decimal difflib enum fractions functools
    hashlib heapq html itertools json keyword math operator re shlex statistics string typing unicodedata
    urllib.parse collections.abc threading types
    cachetools jsonschema_rs msgspec pydantic Stemmer text_to_num
""".split()


def name_of(path):
    return ".".join(path.relative_to(APP.parent).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(path): path for path in APP.rglob("*.py")}


def imports_of(module):
    """Wherever they stand: inside a function, or for the type checker alone."""
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = "." * node.level + (node.module or "")
            yield from (name if (name := f"{source}.{a.name}") in MODULES else source for a in node.names)


def imports_in(layer):
    return {name for module in MODULES if module.split(".")[1:2] == [layer] for name in imports_of(module)}


def test_every_folder_is_a_layer():
    assert {path.stem for path in APP.iterdir() if not path.name.startswith("_")} <= set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_below_it(layer):
    used = {name.split(".")[1] for name in imports_in(layer) if name.startswith("app.")}
    assert used <= set(LAYERS[: LAYERS.index(layer) + 1])


@pytest.mark.parametrize("layer", CORE)
def test_the_core_imports_no_io(layer):
    assert {name for name in imports_in(layer) if not name.startswith("app.")} - set(PURE) == set()


def test_imports_form_no_circle():
    graph = {module: set(imports_of(module)) & MODULES.keys() for module in MODULES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)
