"""Imports run one way, and public names are documented."""

import ast
import inspect

import pytest
from helpers import ROOT

import habitsim as hs

LAYERS = [
    "cli",
    "commands",
    "viewer",
    "judging",
    "display",
    "fitting",
    "analysis",
    "runs",
    "lab",
    "minds",
    "compiling",
    "library",
    "design",
]


def imports(layer):
    for file in (ROOT / "habitsim" / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((file.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((file.name, f"{node.module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_downwards(layer):
    banned = [f"habitsim.{name}." for name in LAYERS[: LAYERS.index(layer)]]
    banned += ["mesa", "pandas", "matplotlib", "habitsim.library"] * (layer == "minds")
    found = list(imports(layer))
    assert found and [(file, name) for file, name in found if f"{name}.".startswith(tuple(banned))] == []


def test_public_names_have_docstrings():
    assert [name for name in [*hs.__all__, "list"] if not inspect.cleandoc(getattr(hs, name).__doc__ or "")] == []


def test_public_signatures_can_be_inspected():
    """`inspect.signature` evaluates annotations, which fails on a name that is imported only for type checking."""
    public = [getattr(hs, name) for name in hs.__all__]
    methods = [member for cls in filter(inspect.isclass, public) for member in vars(cls).values()]
    signatures = [inspect.signature(function) for function in filter(inspect.isfunction, public + methods)]
    assert len(signatures) > 100
