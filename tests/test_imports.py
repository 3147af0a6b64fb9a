"""The package's layers. Imports inside functions and under TYPE_CHECKING count too."""

import ast
import graphlib
from pathlib import Path

import spinup

PACKAGE = Path(spinup.__file__).parent
# From the bottom up. A package may import from those before it. Top-level modules, but for `run`, come first.
LAYERS = ["fast", "envs", "nets", "buffers", "runs", "tracking", "config", "core", "algos", "deploy", "analysis"]
LAYERS += ["experiments", "tuning", "utils", "cli", "run"]
FILES = {
    ".".join(f.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): f
    for f in PACKAGE.rglob("*.py")
}


def imports_of(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in FILES)
        elif isinstance(node, ast.ImportFrom) and node.module in FILES:
            for alias in node.names:
                if node.module == "spinup" and alias.name in spinup._HOMES:  # loaded at first use
                    yield f"spinup.{spinup._HOMES[alias.name]}"
                else:
                    yield whole if (whole := f"{node.module}.{alias.name}") in FILES else node.module


def layer(module):
    package = module.partition(".")[2].partition(".")[0]
    return LAYERS.index(package) if package in LAYERS or FILES[module].parent != PACKAGE else -1


GRAPH = {
    module: set(imports_of(file.read_text(encoding="utf-8"))) for module, file in FILES.items() if module != "spinup"
}


def test_hidden_imports_are_seen():
    source = "if TYPE_CHECKING:\n from spinup.core import clock\ndef f():\n import spinup.cli\n from spinup import Spec"
    assert set(imports_of(source)) == {"spinup.core.clock", "spinup.cli", "spinup.envs.spec"}


def test_no_import_runs_upward():
    assert [(user, used) for user, imported in GRAPH.items() for used in imported if layer(used) > layer(user)] == []


def test_no_import_runs_in_a_circle():
    assert set(graphlib.TopologicalSorter(GRAPH).static_order()) >= set(GRAPH)  # it raises on a circle
