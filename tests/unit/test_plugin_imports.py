"""The plugin's modules import each other in one direction only."""

import ast
import graphlib
import importlib.util

from tests.support import ROOT


def test_the_plugin_has_no_circle_of_imports():
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "runner/plugin").rglob("*.py")
    }
    needs = {module: set() for module in paths}
    for module, path in paths.items():
        package = ".".join(path.parent.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text())):  # Imports inside functions count too.
            if isinstance(node, ast.ImportFrom) and node.level:
                source = importlib.util.resolve_name(
                    "." * node.level + (node.module or ""), package
                )
                names = (f"{source}.{alias.name}" for alias in node.names)
                needs[module].update(name if name in paths else source for name in names)
    assert "runner.plugin.scratch" in needs["runner.plugin.warm.policy"]
    graphlib.TopologicalSorter(needs).prepare()  # It raises an error that names any circle.
