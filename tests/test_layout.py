"""The package's layers, and what it makes public."""

import ast
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pytest

import sklearn_diamond

PACKAGE = Path(sklearn_diamond.__file__).parent
LAYERS = [
    ["exceptions", "_compat", "_pipelines", "_typing", "_validation"],
    ["ratings"],
    ["reduction", "representativeness", "datasets"],
    ["metrics"],
    ["learning"],
    ["model_selection", "sampling", "inspection"],
    ["report"],
]
HEIGHT = {name: height for height, layer in enumerate(LAYERS) for name in layer}
SUBPACKAGES = [name for layer in LAYERS[1:] for name in layer]


@pytest.mark.parametrize("name", SUBPACKAGES)
def test_imports_point_down_and_avoid_private_scikit_learn(name):
    for path in (PACKAGE / name).glob("*.py"):
        assert path.name.startswith("_")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == 2:
                assert HEIGHT[(node.module or node.names[0].name).split(".")[0]] < HEIGHT[name], (
                    path
                )
            elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("sklearn"):
                parts = [*node.module.split("."), *(alias.name for alias in node.names)]
                assert not any(part.startswith("_") for part in parts), path


@pytest.mark.parametrize("name", ["", ".exceptions", *(f".{name}" for name in SUBPACKAGES)])
def test_nothing_is_public_by_accident(name):
    module = import_module(f"sklearn_diamond{name}")
    visible = {k for k, v in vars(module).items() if k[0] != "_" and not isinstance(v, ModuleType)}
    assert visible == set(module.__all__)
