"""Imports go one way: from the ways in, down to the readers."""

import ast
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / "tools"

# A package may import those on later lines.
LAYERS = [
    ["dev"],
    ["bootstrap", "ptandroid", "ptconvert"],
    ["ptmobile.__main__"],
    ["ptmobile.cli", "ptmobile.steps"],
    ["ptmobile.builder", "ptmobile.report"],
    ["ptmobile.link", "ptmobile.package"],
    ["ptmobile.generate"],
    ["ptmobile.selection"],
    ["ptmobile.needs"],
    ["ptmobile.cases", "ptmobile.oplists"],
    ["ptmobile.models"],
    ["ptmobile.binary"],
    ["ptmobile.catalog"],
    ["ptmobile.errors", "ptmobile.user_cache"],
    ["ptmobile.__init__"],
]
DEPTH = {package: depth for depth, layer in enumerate(LAYERS) for package in layer}
FILES = sorted(TOOLS.rglob("*.py"))


def package_of(module):
    parts = module.split(".")
    return ".".join(parts[:2]) if parts[0] == "ptmobile" else parts[0]


def imports(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (package_of(alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import"
            yield from (package_of(f"{node.module}.{alias.name}") for alias in node.names)


def owner(file):
    return package_of(".".join(file.relative_to(TOOLS).with_suffix("").parts))


@pytest.mark.parametrize("package", sorted(set(map(owner, FILES))))
def test_a_package_imports_only_what_is_below_it(package):
    used = {name for file in FILES if owner(file) == package for name in imports(file)}
    assert [n for n in (used - {package}) & DEPTH.keys() if DEPTH[n] <= DEPTH[package]] == []


def test_only_the_converter_and_our_own_tools_import_torch():
    assert {owner(file) for file in FILES if "torch" in imports(file)} <= {"dev", "ptconvert"}
